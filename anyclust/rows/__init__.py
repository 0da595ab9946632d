"""Row sources: they run a pass over blocks of rows and merge its results, and know no algorithm."""

from anyclust.rows.intake import open_rows
from anyclust.rows.protocol import Rows
from anyclust.rows.resident import ResidentRows

__all__ = ["ResidentRows", "Rows", "open_rows"]
