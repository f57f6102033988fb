"""Emitting a saved trace again, onto a board."""
