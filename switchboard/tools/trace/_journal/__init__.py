"""These modules read the journals that a program records into."""
