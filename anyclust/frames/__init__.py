"""pandas and Polars frames as arrays."""
