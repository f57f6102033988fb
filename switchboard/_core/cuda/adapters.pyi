ADAPTERS: dict[str, int]
