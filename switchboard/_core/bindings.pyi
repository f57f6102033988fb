# For Cython only: see cython_ext/bindings.pxd.
