"""A source feeds a runtime's callbacks into a board."""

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
    """A source is the adapter that hooks one runtime, and emits its events.

    A subclass sets `name`, and overrides those of the methods from `open` to `take_gaps` that it
    needs. The board calls them, and they are the source's *steps*. A step refuses by raising
    `SourceError`, whose message gives the cause and the fix.

    The board takes one step at a time, so steps need no lock against each other. Inside a handler
    the runtime may hold its own locks, so a change made there reaches the source later, on our
    service thread. Only `attach` takes its steps there and then.

    >>> class Clock(Source):
    ...     name = "clock"
    ...     def open(self):
    ...         self.tick = self.add_domain("clock", ["tick"], queued=False)["tick"]
    >>> board = Switchboard()
    >>> clock = board.attach(Clock())
    >>> with board.register("clock", "tick", lambda event: print(event.data)):
    ...     clock.tick.emit("noon")
    noon

    Attributes:
        name: The name by which it is attached, which is also that of its entry point.
        inline_steps: Set this if no step can block, or the steps need the caller's thread. A step
            cannot be broken off, so under a timeout `connect`, `update` and `disconnect` otherwise
            run on the service thread, while the caller waits for as long as it may. With this set,
            the timeout does not bound them.
    """

    name: str = ""
    inline_steps = False

    _attachment: Attachment | None = None

    # Steps

    def open(self) -> None:
        """Check that the runtime can be hooked, and add the domains, once at `attach`.

        If this fails, the domains are removed again. To emit from C, hand your library each
        `Callback.address`.
        """

    def connect(self) -> None:
        """Start emitting. This is called after `open`, and again at each re-enable."""

    def update(self, wanted: Mapping[str, frozenset[int]]) -> None:
        """Turn off the runtime's callbacks that are not `wanted`, if they cost anything.

        This is called after `connect`, and whenever `wanted` or `has_listeners_in` changes.
        `wanted` maps each domain's name to the ids that have an unmuted handler, or an open span
        that still owes its exit.
        """

    def disconnect(self) -> None:
        """Stop emitting, and give the runtime back.

        This is called when the board or the source is finalized, or the last subscriber that
        listens to it is. No `update` comes first.
        """

    def is_still_connected(self) -> bool:
        """Return False, at a re-enable, if someone else has undone the hook.

        The source is then disconnected, and connected afresh.
        """
        return True

    def configure(self, **options: Any) -> None:
        """Take the `options` of a repeated `attach`. Those of the first go to the constructor."""
        raise ArgumentValueError(f"the source {self.name!r} cannot change its options {options}")

    def survives_fork(self) -> bool:
        """Return False, in a forked child, if the runtime cannot go on there.

        The source is then *inert*: it counts as detached, and takes no more steps.
        """
        return True

    def describe(self) -> SourceStatus:
        """Return what is known of the runtime, for `status`. The board fills in `attached`."""
        from .status import SourceStatus

        return SourceStatus()

    def probe_runtime(self) -> None:
        """Start the runtime for `switchboard doctor`, if `describe` cannot know it until then.

        Attaching should not do that, since the first call is the program's to make.
        """

    def collect_completed(self, seconds: float) -> bool:
        """Emit the `device.completed` events that are due, and return whether `seconds` sufficed.

        This is called in `Switchboard.collect`, before the source detaches, and when a listener
        finalizes. Without it, the last kernels would have no times.
        """
        return True

    def force_completed(self) -> None:
        """Emit what unfinished work holds back, even if that work's own times are lost.

        This follows `collect_completed` if the last listener is about to leave, and at
        `collect(final=True)`.
        """

    def take_gaps(self) -> list[str]:
        """Return a line of text for each thing that could not be reported since the last call.

        This is called on a subscriber's thread, when that is made, closes or asks for its gaps. The
        board hands the lines to all its subscribers, and a trace shows them as `Not recorded:`.
        """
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
        """Add a domain in `open`, with `name`, `callbacks` and `layouts` as on a board.

        Args:
            queued: Python handlers are queued by default, since waiting for the GIL inside a
                runtime can deadlock it.
            always: These callbacks fire even for a runtime call that a handler makes, which
                otherwise raises no event. Name your resource events, or a tool would miss the
                objects that another tool made.
            pending: This is the default of `register`'s option. Set it if the domain gains
                callbacks as the program runs, so that tools can ask for names that are to come.
        """
        return self._attached().add_domain(
            name, callbacks, layouts, queued=queued, always=always, pending=pending
        )

    def add_device_domain(self) -> Domain:
        """Add the domain `device` in `open`, or return it if another source has added it."""
        from .._base.device_domain import ALWAYS, LAYOUTS

        return self.add_domain("device", list(LAYOUTS), layouts=LAYOUTS, always=ALWAYS)

    @property
    def has_listeners(self) -> bool:
        """This tells `update` whether anyone listens at all.

        In a domain that grows, a handler can be waiting while no id is wanted yet.
        """
        return bool(self._attached().heard)

    def has_listeners_in(self, domain: str) -> bool:
        """Return `has_listeners` for one of its domains."""
        return domain in self._attached().heard

    # For users

    @property
    def status(self) -> SourceStatus:
        """This says whether it is attached, and what it knows of its runtime."""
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
