"""The native half of the `python` source."""
