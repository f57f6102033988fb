"""One target: what it last held, and what each look at it shows."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from ..._core.errors import ArgumentValueError
from ...sources._views import View
from ...sources.device import Reading
from ._blame import Label, Running, blame
from ._changes import Change
from ._dumps import Dumps, checksum

When: TypeAlias = Literal["changed", "overrun", "nonfinite"] | Callable[[Change], object]

_numbers = count()


@attrs.frozen
class Moment:
    """When a look was taken. One that the watcher takes for its own sake has no site."""

    site: Literal["before", "after", "check"] | None
    running: Running | None
    suspects: Sequence[Running]
    is_allowed: bool


class Watch:
    def __init__(
        self, name: str, target: object, view: View, known: NDArray[Any], when: When, dumps: int
    ) -> None:
        if when == "nonfinite" and view.values(known.reshape(-1)[:1]).dtype.kind not in "fc":
            raise ArgumentValueError(
                f'when="nonfinite" needs floating-point values, and {name!r} has {view.dtype}'
            )
        self.number = next(_numbers)
        self.name = name
        self.target = target
        self.view = view
        self.known = known
        self.when = when
        self.awaited: deque[tuple[Moment, Reading, int]] = deque()
        self._dumps_left = dumps
        self._checksum: str | None = None
        self._last: Label | None = None  # the latest operation after which it was looked at
        self._nonfinite: int | None = None  # position of the one that has been reported

    def see(self, moment: Moment, seen: NDArray[Any], dumps: Dumps | None) -> Change | None:
        """`seen` is `known` itself if nothing has changed."""
        old, self.known, change = self.known, seen, None
        if seen is not old:
            self._checksum = None
            if not moment.is_allowed:
                change = self._describe(moment, old.reshape(-1), seen.reshape(-1))
        if moment.site == "after" and moment.running is not None:
            self._last = moment.running.label
        if dumps is not None and self._dumps_left and moment.site and not moment.is_allowed:
            self._dumps_left -= self._dumps_left > 0
            self._dump(dumps, moment, seen is not old)
        return change

    def lose(self, moment: Moment, kind: Any) -> Change:
        return Change(name=self.name, kind=kind, **self._cause(moment, None))

    def _describe(self, moment: Moment, old: NDArray[Any], new: NDArray[Any]) -> Change | None:
        view = self.view
        positions = np.flatnonzero(old != new)
        if self.when == "nonfinite":
            positions = self._newly_nonfinite(old, new, positions)
        if not len(positions):
            return None
        cause = self._cause(moment, positions)
        if self.when == "overrun" and not cause.get("overrun"):
            return None
        first = int(positions[0])
        before, after = old[first : first + 1], new[first : first + 1]
        byte = int((before.view(np.uint8) != after.view(np.uint8)).argmax())
        return Change(
            name=self.name,
            offset=int(view.elements.places_of(positions[:1])[0]) - view.elements.origin + byte,
            element=view.elements.index_of(first),
            count=len(positions),
            old=view.values(before).tolist()[0],
            new=view.values(after).tolist()[0],
            **cause,
        )

    def _newly_nonfinite(
        self, old: NDArray[Any], new: NDArray[Any], changed: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        """None while the one that was reported is still there, since it spreads."""

        def is_finite(raw: NDArray[Any]) -> NDArray[np.bool_]:
            finite: NDArray[np.bool_] = np.isfinite(self.view.values(raw))
            return finite

        if self._nonfinite is not None and not is_finite(old[[self._nonfinite]])[0]:
            return changed[:0]
        fresh = changed[is_finite(old[changed]) & ~is_finite(new[changed])]
        self._nonfinite = int(fresh[0]) if len(fresh) else None
        return fresh

    def _cause(self, moment: Moment, positions: NDArray[np.intp] | None) -> dict[str, Any]:
        suspects = [each for each in moment.suspects if self.number in each.checked]
        if not suspects:
            ends = self._last, moment.running and moment.running.label
            return {"between": tuple(end and end.as_step() for end in ends)}
        culprit, overran = blame(suspects, self.view, positions)
        step, operator = culprit.label.as_step(), culprit.operator
        return {
            "culprit": step.name,
            "launch": step.launch,
            "location": step.location,
            "operator": operator.label.name if operator and operator is not culprit else None,
            "overrun": overran,
        }

    def _dump(self, dumps: Dumps, moment: Moment, has_changed: bool) -> None:
        array = self.view.typed(self.view.elements.arrange(self.known))
        self._checksum = self._checksum or checksum(array)
        step = moment.running and moment.running.label.as_step()
        facts = {
            "name": self.name,
            "site": moment.site,
            "operation": step and step.name,
            "launch": step and step.launch,
            "location": step and step.location,
            "changed": has_changed,
            "sha256": self._checksum,
            "dtype": str(self.view.dtype),
            "shape": array.shape,
        }
        dumps.write(facts, array)
