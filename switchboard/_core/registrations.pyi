# For Cython only: see cython_ext/registrations.pxd.
