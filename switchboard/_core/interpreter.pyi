# For Cython only: see cython_ext/interpreter.pxd.
