# For Cython only: see cython_ext/forks.pxd.
