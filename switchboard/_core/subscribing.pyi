# For Cython only: see cython_ext/subscribing.pxd.
