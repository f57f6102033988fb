"""This module fetches the activity records that CUPTI still holds, and says which were lost."""

import time

from ..._native.sources.cuda import activities, contexts
from ._subscription import Subscription

_LOCK_SECONDS = 1.0


class Completions:
    def __init__(self, subscription: Subscription) -> None:
        self._subscription = subscription
        self._said = 0  # of the lost records, which may also be those of the driver's calls
        self._was_held_back = False

    def collect(self, seconds: float) -> bool:
        """Wait for the device and then flush, since a flush leaves out the unfinished buffers."""
        if not activities.is_enabled():
            return True
        if activities.is_in_handler():
            return False
        deadline = time.monotonic() + seconds
        has_ended = contexts.synchronize(seconds)
        with self._subscription.locked(deadline - time.monotonic()) as is_locked:
            if is_locked:
                activities.flush(False)
        return has_ended and is_locked

    def force(self) -> None:
        with self._subscription.locked(_LOCK_SECONDS) as is_locked:
            if is_locked and not activities.flush(True):
                self._was_held_back = True

    def take_gaps(self) -> list[str]:
        gaps, lost = [], activities.count_lost() - self._said
        if lost:
            gaps.append(
                f"the device's times of some operations: CUPTI lost at least {lost} of its "
                "records, since work was still running at a snapshot or the end, or memory was "
                "short"
            )
        if self._was_held_back:
            gaps.append(
                "the device's times of the last operations: some were still running at the end, "
                "and fetching the others would have cost another tool its records"
            )
        if activities.take_displacement():
            gaps.append("the device's times from when another profiler took CUPTI's records over")
        self._said += lost
        self._was_held_back = False
        return gaps
