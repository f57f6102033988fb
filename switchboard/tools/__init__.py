"""These tools are built on the board."""
