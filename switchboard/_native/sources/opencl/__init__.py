"""This package is the native half of the `opencl` source."""
