"""This package works out answers from a trace."""
