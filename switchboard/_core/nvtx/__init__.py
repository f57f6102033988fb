"""The native half of the `nvtx` source, built from cython_ext/nvtx/."""
