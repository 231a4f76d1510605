"""Compiling kernels with numba, and caching them."""
