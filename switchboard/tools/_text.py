"""This module words times and sizes for a terminal."""

NO_PROCESS = "no process was a Python with switchboard, or called a runtime that a source knows"


def amount(size: int) -> str:
    units = (1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")
    return next((f"{size / n:.1f} {unit}" for n, unit in units if size >= n), f"{size} B")


def duration(ns: float) -> str:
    units = (1e9, "s"), (1e6, "ms"), (1e3, "us")
    size, unit = next((each for each in units if abs(ns) >= each[0]), (1, "ns"))
    return f"{ns / size:.1f} {unit}" if abs(ns) >= 1 else f"{ns:.2g} ns"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
