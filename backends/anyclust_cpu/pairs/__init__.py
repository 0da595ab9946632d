"""Rows against rows."""

from anyclust_cpu.pairs.distances import cluster_distances, condensed, pairwise
from anyclust_cpu.pairs.search import has_weight_within, neighbours

__all__ = ["cluster_distances", "condensed", "has_weight_within", "neighbours", "pairwise"]
