"""One run of a program: starting it, the tools in each of its processes, and how each ended."""
