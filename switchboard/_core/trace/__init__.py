"""The native half of the tracer, built from cython_ext/trace/."""
