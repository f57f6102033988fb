# For Cython only: see cython_ext/table.pxd.
