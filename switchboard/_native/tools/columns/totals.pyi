from .batch import Batch

def add_up(
    batch: Batch, first: str | None, second: str | None
) -> list[tuple[tuple[int, ...], tuple[int, ...]]]: ...
