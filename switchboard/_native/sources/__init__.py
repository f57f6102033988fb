"""The native halves of the sources."""
