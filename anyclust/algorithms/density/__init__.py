"""Clusters as regions of high density: DBSCAN and HDBSCAN."""
