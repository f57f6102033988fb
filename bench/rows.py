"""One figure, its guard, and how the two are shown."""

import tomllib
from pathlib import Path
from typing import NamedTuple

HEADINGS = "Path", "Ours", "Peer", "Peer's", "Ratio"
GUARDS = tomllib.loads(Path(__file__).with_name("guards.toml").read_text())


def duration(ns):
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if ns >= size:
            return f"{ns / size:.1f} {unit}"
    return f"{ns:.1f} ns"


class Row(NamedTuple):
    """Two times in nanoseconds, or else a `figure` in words.

    `cost` is the number that the guard bounds: our time over the peer's, or the figure's own.
    """

    path: str
    cost: float
    peer: str = ""
    ours: float = 0
    theirs: float = 0
    figure: str = ""

    @property
    def name(self):
        return f"{self.path} / {self.peer}" if self.peer else self.path

    @property
    def fault(self):
        """Return why this row fails, or None."""
        if self.name not in GUARDS:
            return f"its cost is {self.cost:.3g}, and it has no guard in bench/guards.toml"
        if not self.cost <= GUARDS[self.name]:
            return f"its cost is {self.cost:.3g}, and its guard is {GUARDS[self.name]:g}"
        return None

    @property
    def is_faster(self):
        return bool(self.peer) and self.cost < 0.8

    def ratio(self, is_faster):
        return 1 / self.cost if is_faster else self.cost

    def cells(self):
        if self.figure:
            return self.path, self.figure, "", "", ""
        ratio = f"{self.ratio(self.is_faster):.2f}× {'faster' if self.is_faster else 'the time'}"
        return self.path, duration(self.ours), self.peer, duration(self.theirs), ratio
