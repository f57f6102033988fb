# For Cython only: see cython_ext/ops/services.pxd.
