"""Every primitive in plain Array API code. None waits for the device inside a loop over tiles."""

from anyclust.primitives.portable.distances import gains, pairwise
from anyclust.primitives.portable.mixture import gaussian, log_densities
from anyclust.primitives.portable.ranking import labels, nearest, rank, shorten
from anyclust.primitives.portable.sums import lloyd

__all__ = ["gains", "gaussian", "labels", "lloyd", "log_densities", "nearest", "pairwise", "rank", "shorten"]
