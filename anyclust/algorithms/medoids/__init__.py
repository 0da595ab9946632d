"""k-medoids: starts, swaps, and swaps on samples of the rows."""
