# For Cython only: see cython_ext/worker.pxd.
