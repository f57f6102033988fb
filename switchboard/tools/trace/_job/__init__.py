"""This package finds which rank held a distributed job up, and why."""
