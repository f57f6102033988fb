# For Cython only: see cython_ext/ops/entering.pxd.
