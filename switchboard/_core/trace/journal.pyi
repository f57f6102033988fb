# For Cython only: see cython_ext/trace/journal.pxd.
