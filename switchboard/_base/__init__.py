"""The native core itself uses this plain Python: its errors, its values and its log."""
