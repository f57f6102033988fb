# For Cython only: see cython_ext/invoke.pxd.
