"""Threads, clocks, fork and the interpreter's frames."""
