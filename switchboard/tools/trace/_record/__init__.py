"""This package records the events of this process."""
