"""These tools profile launches: every one that matches, or one at a time."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import attrs

from ..._base.arguments import as_integer
from ..._base.errors import ArgumentValueError, SourceError, StateError
from ...sources._waits import TIMEOUT_SECONDS
from ...sources.device import HeldError, Measurement, Runtime
from ._errors import KernelToolError
from ._profile import Measured, Profile, combine, profiles_in
from ._selection import Names, Numbers, Selection
from ._tool import KernelTool, Match
from ._verdict import no_match

MAX_COUNT = 100
_ENOUGH = 500  # samples
_WAIT = 5.0


def _seconds(timeout: object) -> float:
    if not isinstance(timeout, int | float) or not 0 <= timeout <= 86400:
        raise ArgumentValueError(f"a timeout must be 0 to 86400 seconds, not {timeout!r}")
    return timeout


def _positive(count: object, name: str) -> int:
    if (number := as_integer(count, f"{name} must be an int")) < 1:
        raise ArgumentValueError(f"{name} must be 1 or more, not {number}")
    return number


class _Measuring(KernelTool):
    _name = "profile"

    def __init__(self, selection: Selection, timeout: float) -> None:
        super().__init__(selection)
        self._timeout = _seconds(timeout)

    def _wants(self, match: Match) -> bool:
        raise NotImplementedError

    def _take(self, measured: Measured) -> None:
        raise NotImplementedError

    def _open(self, stack: ExitStack) -> None:
        try:
            super()._open(stack)
        except HeldError as held:  # since the source attached
            self._held = held

    def _prepare(self, runtime: Runtime) -> None:
        runtime.prepare_measuring(self._subscriber)

    def _stood_down(self) -> Profile:
        return Profile(status="stood_down", reason=str(self._held))

    def _begin(self, match: Match) -> Callable[[], None] | None:
        with self._lock:
            if not self._wants(match):
                return None
        try:
            if match.launch.obstacle:
                raise SourceError(match.launch.obstacle)
            match.launch.start_measuring(self._timeout)
        except SourceError as error:
            self._skip(match, str(error))
            return None
        return partial(self._end, match)

    def _end(self, match: Match) -> None:
        launch = match.launch
        measurement = launch.measurement(self._timeout, self._known_of(match))
        geometry = launch.geometry()
        work_items = math.prod([*geometry.grid, *geometry.block])
        # A runtime may compile a kernel anew for each block, which it may pick from the grid.
        shape = geometry.grid if geometry.auto_block else geometry.block
        code = f"{match.kernel} {launch.module()} {shape}"
        self._take(Measured(match.kernel, match.index, work_items, code, measurement))

    def _skip(self, match: Match, cause: str) -> None:
        self._take(
            Measured(match.kernel, match.index, 0, match.kernel, Measurement(None, (), cause))
        )


class profile(_Measuring):
    """Profile every launch that matches, and add up each kernel's.

    >>> with profile(kernel="scale") as tool:
    ...     _ = step(), step()
    >>> [(each.kernel, each.launches) for each in tool.profiles]
    [('scale', 2)]

    Args:
        kernel: A name or a glob that the kernel must fit, or a list of them.
        launch: The indices that the launch must be among, as in `"3,7-9,20-"`.
        nth: The same, but it counts that kernel's launches since the tool began, from 1.
        max_count: It stops, with a message, after that many launches.
        timeout: The most seconds to wait for earlier work, and again for the kernel.

    Attributes:
        profiles: A `Profile` for each kernel, once the block has ended.
    """

    def __init__(
        self,
        *,
        kernel: Names = None,
        launch: Numbers = None,
        nth: Numbers = None,
        max_count: int = MAX_COUNT,
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        super().__init__(Selection.of(kernel, launch, nth), timeout)
        self.profiles: list[Profile] = []
        self._limit = self._left = _positive(max_count, "max_count")

    def _wants(self, match: Match) -> bool:
        self._left -= 1
        if self._left == -1:
            self._matcher.set_enabled(False)
            self._note(
                warning=f"profiling stops at {match}, at the limit of {self._limit} launches"
            )
        return self._left >= 0

    def _take(self, measured: Measured) -> None:
        self._note(done="", measured=attrs.asdict(measured))

    def _close(self) -> None:
        super()._close()
        if self._held and not self._matched:
            self._note(matched=0, done="", held=str(self._held))
        self.profiles = profiles_in(self._notes)


class Profiler(_Measuring):
    """A profiler measures the next launch that matches, each time that it is armed.

    It works inside its `with` block. `profile` takes the steps `arm`, `wait` and `reset` for you.

    >>> with Profiler() as profiler:
    ...     print(profiler.profile(step).kernel)
    scale

    Args:
        kernel: A name or a glob that the kernel must fit, or a list of them.
        launch: The indices that the launch must be among, as in `"3,7-9,20-"`.
        nth: The same, but it counts that kernel's launches since the tool began, from 1.
        timeout: The most seconds to wait for earlier work, and again for the kernel.
    """

    def __init__(
        self,
        *,
        kernel: Names = None,
        launch: Numbers = None,
        nth: Numbers = None,
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        super().__init__(Selection.of(kernel, launch, nth), timeout)
        self._is_open = self._is_armed = False
        self._claimed: int | None = None  # the launch that is being measured
        self._outcome: Measured | KernelToolError | None = None
        self._has_outcome = threading.Event()

    def __exit__(self, *exception: object) -> None:
        self._close()

    def arm(self) -> None:
        """Have the next launch that matches profiled, once the work before it has drained."""
        with self._lock:
            if not self._is_open:
                raise StateError("a profiler works inside its with block")
            if self._is_armed:
                raise StateError("the profiler is armed already: call wait() or reset()")
            self.reset()
            self._is_armed = True
            self._matcher.set_enabled(True)

    def wait(self, timeout: float = _WAIT) -> Profile:
        """Wait for the launch, and return its profile.

        If none comes within `timeout` seconds, this raises `NoMatchError` and the profiler stays
        armed.
        """
        outcome = self._wait(_seconds(timeout))
        return combine([outcome]) if outcome else self._stood_down()

    def reset(self) -> None:
        """Disarm, and drop any result."""
        with self._lock:
            if self._is_open:
                self._matcher.set_enabled(False)
            self._is_armed, self._claimed, self._outcome = False, None, None
            self._has_outcome.clear()

    def profile(self, dispatch: Callable[[], object], timeout: float = _WAIT) -> Profile:
        """Call `dispatch`, and return the profile of exactly the next launch that matches.

        It waits `timeout` seconds for that launch.
        """
        return self.profile_until(dispatch, 1, timeout=timeout)

    def profile_until(
        self,
        dispatch: Callable[[], object],
        attempts: int,
        *,
        samples: int = _ENOUGH,
        timeout: float = _WAIT,
    ) -> Profile:
        """Call `dispatch` up to `attempts` times, until a kernel has that many `samples`.

        This adds up the launches of the first kernel that matches. It waits `timeout` seconds for
        each launch.
        """
        wanted, seconds = _positive(samples, "samples"), _seconds(timeout)
        launches: list[Measured] = []
        for _ in range(_positive(attempts, "attempts")):
            self.arm()
            try:
                dispatch()
                outcome = self._wait(seconds)
            finally:
                self.reset()
            if outcome is None:
                return self._stood_down()
            if not launches or outcome.code == launches[0].code:
                launches.append(outcome)
            found = combine(launches)
            if found.samples >= wanted or not outcome.measurement._is_worth_repeating:
                break
        return found

    def _wait(self, seconds: float) -> Measured | None:
        """Wait for the measured launch. Return None if another tool holds the runtime."""
        if not self._is_armed and self._outcome is None:
            raise StateError("the profiler is not armed")
        if not self._has_outcome.wait(0 if self._held else seconds) and self._claimed is not None:
            self._has_outcome.wait(3 * self._timeout)  # each of its own waits is bounded
        outcome = self._outcome
        if isinstance(outcome, KernelToolError):
            raise outcome
        if outcome is None and not self._held:
            raise no_match([*self._notes, {"seen": self._matcher.seen()}], f" in {seconds:g} s")
        return outcome

    def _open(self, stack: ExitStack) -> None:
        super()._open(stack)
        self._is_open = True
        self.reset()
        stack.callback(setattr, self, "_is_open", False)

    def _wants(self, match: Match) -> bool:
        if not self._is_armed or self._claimed is not None:
            return False
        self._claimed = match.index
        self._matcher.set_enabled(False)
        return True

    def _take(self, measured: Measured) -> None:
        self._conclude(measured.index, measured)

    def _fail(self, match: Match, cause: str) -> None:
        self._conclude(match.index, KernelToolError(f"cannot profile {match}: {cause}"))

    def _conclude(self, index: int, outcome: Measured | KernelToolError) -> None:
        with self._lock:
            if self._claimed == index:  # or it has been reset since
                self._is_armed, self._outcome = False, outcome
                self._has_outcome.set()
