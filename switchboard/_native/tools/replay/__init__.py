"""This package is the native half of a replay: putting events in order, and emitting them again."""
