"""This package shows the answers about a trace as text, JSON and CSV."""
