# For Cython only: see cython_ext/stacks.pxd.
