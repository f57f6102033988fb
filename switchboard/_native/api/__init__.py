"""The core's two faces: Python's objects, and the C table."""
