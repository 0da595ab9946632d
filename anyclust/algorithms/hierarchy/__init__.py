"""Hierarchies: merging the closest clusters until one is left, and cutting the tree that results."""
