"""The native halves of hooks and operators."""
