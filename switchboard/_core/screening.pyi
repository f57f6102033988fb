# For Cython only: see cython_ext/screening.pxd.
