"""Spectral clustering: a graph of affinities, its smoothest eigenvectors, and labels from those."""
