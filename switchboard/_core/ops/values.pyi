# For Cython only: see cython_ext/ops/values.pxd.
