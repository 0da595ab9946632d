"""Bookkeeping that is sequential by nature, on NumPy arrays."""
