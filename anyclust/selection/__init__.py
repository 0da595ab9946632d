"""Choosing the number of clusters, and saying what each cluster is."""
