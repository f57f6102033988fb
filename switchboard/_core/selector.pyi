# For Cython only: see cython_ext/selector.pxd.
