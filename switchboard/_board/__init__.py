"""The board's Python API: it checks arguments, and keeps the sources in step with the table."""
