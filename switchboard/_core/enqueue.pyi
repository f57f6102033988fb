# For Cython only: see cython_ext/enqueue.pxd.
