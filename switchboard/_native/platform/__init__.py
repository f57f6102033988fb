"""This layer has threads, clocks, fork and the interpreter's frames."""
