# For Cython only: see cython_ext/opencl/operations.pxd.
