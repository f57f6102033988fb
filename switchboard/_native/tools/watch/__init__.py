"""This package is the native half of the NaN finder."""
