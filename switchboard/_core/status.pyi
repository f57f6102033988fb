# For Cython only: see cython_ext/status.pxd.
