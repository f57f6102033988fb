# For Cython only: see cython_ext/waits.pxd.
