# For Cython only: see cython_ext/opencl/feed.pxd.
