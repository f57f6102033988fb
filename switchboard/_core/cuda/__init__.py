"""The native half of the `cuda` source, built from cython_ext/cuda/."""
