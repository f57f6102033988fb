"""The native half of the `nvtx` source."""
