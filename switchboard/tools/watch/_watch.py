"""A watch keeps what one target last held, and describes what each check finds."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

from switchboard import ArgumentValueError, LimitError, StateError

from ...sources.device import ADDRESSES, GoneError, Reading
from ._blame import Label, OpenOperation, blame
from ._changes import Change
from ._dumps import Dumps, checksum
from ._elements import in_a_row
from ._views import View

When: TypeAlias = Literal["changed", "overrun", "nonfinite"] | Callable[[Change], object]

_numbers = count()
_NOTHING: NDArray[Any] = np.empty(0)
_NO_VIEW = View(in_a_row(ADDRESSES, 0, 1), np.dtype(np.uint8), None, verify=lambda: False)


@attrs.frozen
class Moment:
    """A moment says when a check was made.

    One that the watcher makes for its own sake has no site.
    """

    site: Literal["before", "after", "check"] | None
    running: OpenOperation | None
    suspects: Sequence[OpenOperation]
    is_allowed: bool


def has_floats(view: View) -> bool:
    size = view.elements.itemsize
    zero = np.zeros(size, np.uint8).view(f"u{size}" if size in (1, 2, 4, 8) else f"V{size}")
    return view.values(zero).dtype.kind in "fc"


def first_look(name: str, view: View) -> NDArray[Any]:
    try:
        known = view.look(None)
    except GoneError:
        raise ArgumentValueError(
            f"{view.elements.size} bytes at {view.elements.start:#x} cannot be read"
        ) from None
    except MemoryError:
        raise LimitError(f"there is no memory for a copy of {name!r}") from None
    if known is None:
        raise StateError("the target cannot be read now: a graph is being captured")
    return known


class Watch:
    def __init__(
        self, name: str, target: object, view: View, known: NDArray[Any], when: When, dumps: int
    ) -> None:
        if when == "nonfinite" and not has_floats(view):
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
        self.is_swept = False
        """If so, it is checked only by sweeps, and around the operations that could write it."""
        self.is_member = False
        """If so, it belongs to a model, and losing its memory is not reported."""
        self.allows_optimizer = False
        self.steps: set[object] = set()
        """These optimizers' steps are in progress, and may write it."""
        self.is_contested = False
        """If so, a check was left out since the last, because another thread was writing it."""
        self._is_replaced = False
        self._dumps_left = dumps
        self._checksum: str | None = None
        self._last: Label | None = None  # the latest operation after which it was looked at
        self._nonfinite: int | None = None  # position of the one that has been reported

    def see(self, moment: Moment, seen: NDArray[Any], dumps: Dumps | None) -> Change | None:
        """Take new contents, and return the change. `seen` is `known` itself if there is none."""
        old, self.known, change = self.known, seen, None
        if seen is not old:
            self._checksum = None
            if not moment.is_allowed:
                change = self._describe(moment, old.reshape(-1), seen.reshape(-1))
        self._is_replaced = self.is_contested = False
        if moment.running is not None and (
            moment.site == "after" or (moment.site and self.is_swept)
        ):
            self._last = moment.running.label
        if dumps is not None and self._dumps_left and moment.site and not moment.is_allowed:
            self._dumps_left -= self._dumps_left > 0
            self._dump(dumps, moment, seen is not old)
        return change

    def accept(self, moment: Moment) -> None:
        """Accept whatever it holds now. The old copy goes first, so that there are never two."""
        if self.view.verify():
            if not self.view.update(self.known):
                self.known = _NOTHING
                self.known = first_look(self.name, self.view)
            self._checksum, self._is_replaced = None, False
            self._last = moment.running.label if moment.running else self._last

    def move_to(self, view: View, keeps_values: bool) -> None:
        """Follow a member to new memory.

        Other values there are a change, unless the type or the shape differs too.
        """
        old, values = self.view, self.known
        self.view, self.known, self._checksum = view, _NOTHING, None
        is_alike = values.size and (old.dtype, old.elements.shape) == (
            view.dtype,
            view.elements.shape,
        )
        if not (keeps_values and is_alike):
            del values
            self.known = first_look(self.name, view)
            return
        self.known, self._is_replaced = first_look(self.name, view), True
        arranged = view.elements.arrange(self.known)
        arranged.flags.writeable = True
        arranged[...] = old.elements.arrange(values)

    def release(self) -> None:
        """Let go of the memory and its copy, while the member is absent."""
        self.view, self.known, self.target = _NO_VIEW, _NOTHING, None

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
        swept = self.is_swept and "between" in cause and not self._is_replaced
        if swept:
            self.is_swept = False
        elif self.when == "overrun" and not cause.get("overrun"):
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
            kind="replaced" if self._is_replaced else "changed",
            swept=swept,
            **cause,
        )

    def _newly_nonfinite(
        self, old: NDArray[Any], new: NDArray[Any], changed: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        """Return the positions that have turned bad.

        There are none while the one that was reported is still bad, since it spreads.
        """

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
        culprit, overran, is_uncertain = blame(suspects, self.view, positions)
        step, operator = culprit.label.as_step(), culprit.operator
        return {
            "culprit": step.name,
            "launch": step.launch,
            "location": step.location,
            "operator": operator.label.name if operator and operator is not culprit else None,
            "overrun": overran,
            "uncertain": is_uncertain or self.is_contested,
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
