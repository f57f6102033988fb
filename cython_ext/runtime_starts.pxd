# Nothing here is for other Cython modules.
