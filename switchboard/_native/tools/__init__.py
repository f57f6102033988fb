"""The native halves of the tools."""
