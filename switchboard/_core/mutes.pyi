# For Cython only: see cython_ext/mutes.pxd.
