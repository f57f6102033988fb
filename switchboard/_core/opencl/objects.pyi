# For Cython only: see cython_ext/opencl/objects.pxd.
