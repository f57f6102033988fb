"""The native half of the `libtorch` source."""
