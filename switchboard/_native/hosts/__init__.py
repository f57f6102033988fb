"""These are the native halves of hooks and operators."""
