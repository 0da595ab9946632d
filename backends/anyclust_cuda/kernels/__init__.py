"""The Triton source of the kernels: one tile engine, and an ending for each primitive."""
