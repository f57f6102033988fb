# For Cython only: see cython_ext/reclaim.pxd.
