"""The core has two interfaces: Python's objects, and the C table."""
