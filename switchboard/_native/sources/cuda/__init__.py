"""The native half of the `cuda` source."""
