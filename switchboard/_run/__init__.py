"""A run starts a program and the tools in its processes, and knows how each process ended."""
