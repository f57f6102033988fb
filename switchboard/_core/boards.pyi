# For Cython only: see cython_ext/boards.pxd.
