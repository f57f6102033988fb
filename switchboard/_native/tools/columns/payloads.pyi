MEANINGS: tuple[str, ...]
