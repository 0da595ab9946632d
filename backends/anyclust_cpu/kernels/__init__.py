"""The Numba source of the kernels. Imported only when one has to be compiled."""
