"""The native half of `switchboard.ops`."""
