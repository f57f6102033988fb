"""This package reads and writes saved traces."""
