# For Cython only: see cython_ext/express.pxd.
