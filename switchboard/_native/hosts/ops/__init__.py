"""This is the native half of `switchboard.ops`."""
