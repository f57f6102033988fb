"""One figure, and how it is shown."""

from typing import NamedTuple

HEADINGS = "Path", "Ours", "Peer", "Peer's", "Ratio", "Target"


def duration(ns):
    for unit, size in (("ms", 1e6), ("µs", 1e3)):
        if ns >= size:
            return f"{ns / size:.1f} {unit}"
    return f"{ns:.1f} ns"


class Row(NamedTuple):
    """Two times in nanoseconds, or else a `figure` in words. `met` is None without a target."""

    path: str
    target: str
    met: bool | None
    peer: str = ""
    ours: float = 0
    theirs: float = 0
    figure: str = ""

    @property
    def is_faster(self):
        return "faster" in self.target or (not self.target and self.theirs > 1.2 * self.ours)

    def ratio(self, is_faster):
        return self.theirs / self.ours if is_faster else self.ours / self.theirs

    def cells(self):
        target = self.target + ": MISSED" * (self.met is False)
        if self.figure:
            return self.path, self.figure, "", "", "", target
        ratio = f"{self.ratio(self.is_faster):.2f}× {'faster' if self.is_faster else 'the time'}"
        return self.path, duration(self.ours), self.peer, duration(self.theirs), ratio, target
