"""The tools that are built on the board."""
