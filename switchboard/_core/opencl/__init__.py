"""The native half of the `opencl` source, built from cython_ext/opencl/."""
