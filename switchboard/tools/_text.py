"""Showing a program's names, and times, on a terminal."""


def printable(text: str) -> str:
    """A name from the program must not be able to steer the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def duration(ns: float) -> str:
    units = (1e9, "s"), (1e6, "ms"), (1e3, "us")
    size, unit = next((each for each in units if abs(ns) >= each[0]), (1, "ns"))
    return f"{ns / size:.1f} {unit}" if abs(ns) >= 1 else f"{ns:.2g} ns"
