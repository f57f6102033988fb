"""The native half of the tracer."""
