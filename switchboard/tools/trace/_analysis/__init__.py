"""Answers that are worked out from a trace."""
