"""This package is the native half of the `cuda` source."""
