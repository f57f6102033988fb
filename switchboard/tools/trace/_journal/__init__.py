"""Reading the journals that a program records into."""
