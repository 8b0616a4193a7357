"""Numba kernels: free functions over plain arrays. `loop` ties them together."""
