"""This package is the native half of what becomes of a recording: columns, and the formats."""
