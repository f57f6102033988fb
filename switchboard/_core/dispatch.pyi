# For Cython only: see cython_ext/dispatch.pxd.
