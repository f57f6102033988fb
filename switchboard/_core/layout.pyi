# For Cython only: see cython_ext/layout.pxd.
