"""This package is the native half of the `nvtx` source."""
