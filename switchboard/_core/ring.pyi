# For Cython only: see cython_ext/ring.pxd.
