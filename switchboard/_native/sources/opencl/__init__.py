"""The native half of the `opencl` source."""
