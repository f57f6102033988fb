"""The native half of the kernel tools."""
