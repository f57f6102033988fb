"""The plain Python that the native core itself uses: its errors, its values and its log."""
