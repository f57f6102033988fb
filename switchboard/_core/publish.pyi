# For Cython only: see cython_ext/publish.pxd.
