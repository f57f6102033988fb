"""The base of sources, which feed a runtime's callbacks into a board."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from .._base.arguments import TIMEOUT, as_seconds
from .._base.errors import ArgumentValueError, StateError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._base.arguments import Callbacks
    from .attachment import Attachment
    from .domain import Domain, Layouts
    from .status import SourceStatus


class Source:
    """The adapter that hooks one runtime, and emits its events.

    A subclass sets `name`, by which it is attached, and overrides the steps that it needs. The
    board takes one step at a time, never inside a handler. A step refuses by raising `SourceError`
    with the cause and the cure. If no step can block, set `inline_steps`: each then runs on the
    calling thread, even under a timeout.
    """

    name: str = ""
    inline_steps = False

    _attachment: Attachment | None = None

    # Steps

    def open(self) -> None:
        """Once, at `attach`: check that the runtime can be hooked, and call `add_domain`."""

    def connect(self) -> None:
        """Start emitting: after `open`, and again at each re-enable."""

    def update(self, wanted: Mapping[str, frozenset[int]]) -> None:
        """These ids of each domain are wanted: after `connect`, and whenever that changes."""

    def disconnect(self) -> None:
        """Stop emitting, and give the runtime back."""

    def is_still_connected(self) -> bool:
        """Asked at each re-enable. If False it is disconnected, and connected afresh."""
        return True

    def configure(self, **options: Any) -> None:
        """The options of a repeated `attach`. Those of the first go to the constructor."""
        raise ArgumentValueError(f"the source {self.name!r} cannot change its options {options}")

    def survives_fork(self) -> bool:
        """Asked in a forked child. If False the source is inert there, and takes no more steps."""
        return True

    def describe(self) -> SourceStatus:
        """The runtime's part of `status`."""
        from .status import SourceStatus

        return SourceStatus()

    def probe_runtime(self) -> None:
        """For `doctor`: make a first call to the runtime, if `describe` needs one."""

    def collect_completed(self, seconds: float) -> bool:
        """Emit the `device.completed` events that are due. False if that took over `seconds`."""
        return True

    def force_completed(self) -> None:
        """Before a listener leaves: emit what unfinished work holds back, even at its cost."""

    def take_gaps(self) -> list[str]:
        """Return what it could not report since the last call. Tools use `Subscriber.gaps`."""
        return []

    # For the steps

    def add_domain(
        self,
        name: str,
        callbacks: Callbacks = (),
        *,
        layouts: Layouts | None = None,
        queued: bool = True,
        always: Collection[str] = (),
        pending: bool = False,
    ) -> Domain:
        """For `open`: add a domain, with `callbacks`, `layouts` and `queued` as on a board.

        The `always` callbacks fire even inside a handler of a source's event. `pending` is the
        default of that option, for a domain that grows as the program runs.
        """
        return self._attached().add_domain(
            name, callbacks, layouts, queued=queued, always=always, pending=pending
        )

    def add_device_domain(self) -> Domain:
        """For `open`: the domain `device`, which all sources of accelerators share."""
        from .._base.device_domain import ALWAYS, LAYOUTS

        return self.add_domain("device", list(LAYOUTS), layouts=LAYOUTS, always=ALWAYS)

    @property
    def has_listeners(self) -> bool:
        """For `update`: whether any id is wanted, or a handler waits for ids still to come."""
        return bool(self._attached().heard)

    def has_listeners_in(self, domain: str) -> bool:
        """For `update`: return `has_listeners` for one of its domains."""
        return domain in self._attached().heard

    # For users

    @property
    def status(self) -> SourceStatus:
        """Whether it is attached, and what it knows of its runtime."""
        from .status import with_attached

        return with_attached(
            self.describe(), self._attachment is not None and self._attachment.connected
        )

    def finalize(self, timeout: float | None = TIMEOUT) -> bool:
        """Detach this source alone, and deliver what it has queued, within `timeout` seconds."""
        return self._attached().finalize(as_seconds(timeout))

    def reenable(self) -> None:
        """Undo this source's `finalize`. It stays detached while the board is finalized."""
        self._attached().reenable()

    @contextmanager
    def suspended(self, timeout: float | None = TIMEOUT) -> Iterator[None]:
        """Return a context manager that keeps it detached for the length of its block.

        It nests, and never undoes `finalize()`. It waits `timeout` as that does.
        """
        with self._attached().suspended(as_seconds(timeout)):
            yield

    def __repr__(self) -> str:
        return f"<Source {self.name}>"

    def _attached(self) -> Attachment:
        if self._attachment is None:
            raise StateError(f"the source {self.name!r} has not been attached to a board")
        return self._attachment
