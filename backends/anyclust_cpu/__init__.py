"""The CPU backend: the primitives of `anyclust.core.contract` as vectorised Numba kernels."""
