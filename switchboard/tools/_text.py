"""Showing a program's names, times and sizes on a terminal."""


def printable(text: str) -> str:
    """A name from the program must not be able to steer the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def amount(size: int) -> str:
    units = (1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")
    return next((f"{size / n:.1f} {unit}" for n, unit in units if size >= n), f"{size} B")


def duration(ns: float) -> str:
    units = (1e9, "s"), (1e6, "ms"), (1e3, "us")
    size, unit = next((each for each in units if abs(ns) >= each[0]), (1, "ns"))
    return f"{ns / size:.1f} {unit}" if abs(ns) >= 1 else f"{ns:.2g} ns"
