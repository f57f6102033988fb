# Importing it is all: see cython_ext/main_interpreter.c.
