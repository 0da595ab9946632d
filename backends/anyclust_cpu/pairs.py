"""Rows against rows."""

from anyclust_cpu.pairwise import all_distances as pairwise
from anyclust_cpu.pairwise import cluster_distances, condensed
from anyclust_cpu.search import has_weight_within, neighbours

__all__ = ["cluster_distances", "condensed", "has_weight_within", "neighbours", "pairwise"]
