"""The native half of the NaN finder."""
