"""A `Comparison` says how the time of two runs differs."""

from collections import Counter

import attrs

from .overview import Overview, Timing


@attrs.frozen
class Comparison:
    """Runs that both have steps are compared by their median ones, and others as wholes."""

    before: Timing
    after: Timing

    @property
    def is_by_step(self) -> bool:
        return self.before.steps is not None and self.after.steps is not None

    def ns_of(self, timing: Timing) -> int:
        return timing.steps.median_ns if timing.steps and self.is_by_step else timing.wall_ns

    def _phases_of(self, timing: Timing) -> Counter[str]:
        is_by_step = timing.steps is not None and self.is_by_step
        return Counter(timing.steps.median_phases if timing.steps and is_by_step else timing.phases)

    @property
    def share(self) -> float:
        """This is how much longer the second took: 0.1 is a tenth."""
        return self.ns_of(self.after) / max(self.ns_of(self.before), 1) - 1

    @property
    def phases(self) -> list[tuple[str, int, int]]:
        """These are the phases with their times before and after, the largest change first."""
        old, new = self._phases_of(self.before), self._phases_of(self.after)
        phases = [(name, old[name], new[name]) for name in sorted(old | new)]
        return sorted(phases, key=lambda each: -abs(each[2] - each[1]))


def compare(before: Overview | None, after: Overview | None) -> Comparison | None:
    return Comparison(before.leader, after.leader) if before and after else None
