# For Cython only: see cython_ext/ops/scopes.pxd.
