# For Cython only: see cython_ext/delivery.pxd.
