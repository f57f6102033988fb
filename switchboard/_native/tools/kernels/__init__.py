"""This package is the native half of the kernel tools."""
