"""This module decides which operation in progress is to blame for a change."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ...sources.device import Extent
from .._lines import as_location
from . import _targets
from ._changes import Step
from ._elements import Elements, in_a_row
from ._views import View


@attrs.frozen
class Label:
    """A label is a `Step` that is cheap to make, since one is made for every operation."""

    name: str
    launch: int | None
    line: tuple[str, int] | None

    def as_step(self) -> Step:
        return Step(self.name, self.launch, as_location(self.line))


@attrs.define(eq=False)
class OpenOperation:
    """This is an operation in progress.

    An operator has its `call`, and a launch or a copy its `extents`.
    """

    label: Label
    outer: OpenOperation | None
    call: Any = None
    extents: Sequence[Extent] = ()
    checked: set[int] = attrs.field(factory=set)
    """These watches, by number, were checked as it began. It can be blamed for no others."""
    watches: Sequence[Any] = ()
    """These are the swept watches that it could write."""

    @property
    def operator(self) -> OpenOperation | None:
        return self if self.call is not None else self.outer and self.outer.operator

    def may_be_writing(self, view: View) -> bool:
        """Return whether it may write the view. On another thread it may be moving it as well."""
        call = self.operator.call if self.operator else None
        return (
            call is not None
            and call.may_write()
            and any(view.elements.overlaps(each) for each in _targets.operands(call))
        )

    def was_given(self, view: View, positions: NDArray[np.intp] | None) -> bool:
        """Return whether those elements, or else any of the view, were among its arguments."""
        given, target = self._given(view), view.elements
        given = [each for each in given if each.overlaps(target)]
        if positions is None or not given or any(each.covers(target) for each in given):
            return bool(given)
        firsts = target.places_of(positions)
        lasts = firsts + target.itemsize - 1
        return bool(np.any([each.holds(firsts) | each.holds(lasts) for each in given], 0).all())

    def _given(self, view: View) -> list[Elements]:
        """Return the memory that it was given.

        An operator's tensors say how far they reach, where its kernels' bare pointers do not.
        """
        given = _targets.operands(self.operator.call) if self.operator else []
        for extent in self.extents:
            if extent.size is not None and (extent.size < 1 << 63 or not self.operator):
                given.append(in_a_row(extent.space, extent.start, extent.size))
            elif extent.space == view.elements.space and not self.operator:
                given += [view.elements] if extent.start in view.reach else []
        return given


def blame(
    suspects: Sequence[OpenOperation], view: View, positions: NDArray[np.intp] | None
) -> tuple[OpenOperation, bool, bool]:
    """Return the culprit, whether it overran, and whether another could have made the change.

    Of several threads' operations, one that may write the memory is likelier than one that was only
    given it, and that is likelier than the first.
    """
    given = [each for each in suspects if each.was_given(view, positions)]
    writers = [each for each in given if each.call is None or each.call.may_write()]
    culprit = (writers or given or suspects)[0]
    # A thread or a collective can write without any operation, while an innocent one runs.
    has_company = len(suspects) > 1 or threading.active_count() > 1 or _targets.rank() is not None
    is_uncertain = len(writers) > 1 if writers else has_company
    return culprit, not given and positions is not None, is_uncertain
