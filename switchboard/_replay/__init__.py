"""This package emits a saved trace again, onto a board."""
