"""The CUDA backend: primitives of `anyclust.core.contract` as Triton kernels, launched through CuPy."""
