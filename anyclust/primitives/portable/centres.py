"""Rows against centres."""

from anyclust.primitives.portable.distances import gains, pairwise
from anyclust.primitives.portable.ranking import labels, nearest, rank, shorten
from anyclust.primitives.portable.sums import lloyd

__all__ = ["gains", "labels", "lloyd", "nearest", "pairwise", "rank", "shorten"]
