# For Cython only: see cython_ext/service.pxd.
