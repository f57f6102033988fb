# For Cython only: see cython_ext/steering.pxd.
