"""Record additions to the public surface: python tests/contract/record_surface.py

It never takes a line out. A line that no longer holds is a break of released programs.
"""

from importlib import import_module
from pathlib import Path

SURFACES = ["python", "command", "c"]


def path_of(surface):
    return Path(__file__).parent / f"{surface}_surface.txt"


def recorded(surface):
    return set(path_of(surface).read_text().splitlines())


def current(surface):
    return set(import_module(f"{surface}_surface").facts())


if __name__ == "__main__":
    for surface in SURFACES:
        before, now = recorded(surface), current(surface)
        path_of(surface).write_text("".join(f"{fact}\n" for fact in sorted(before | now)))
        print(f"{surface}: {len(now - before)} added, {len(before - now)} broken")
