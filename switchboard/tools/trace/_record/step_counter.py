"""This module counts steps inside the program, for `--skip`, `--count` and `snapshot --next`."""

from __future__ import annotations

from switchboard import Site

from .._loop import loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from switchboard import Event, Subscriber

STEPS = b"\x01steps"
"""This is the name of a window whose ranges are steps."""


class StepCounter:
    """A step begins when an optimizer's ends. With no optimizer, it begins with a model's call."""

    def __init__(self, subscriber: Subscriber, begin_step: Callable[[], None]) -> None:
        self._subscriber, self._begin_step = subscriber, begin_step
        self._calls: dict[str, int] = {}
        self._most_calls, self._depth, self._is_training = 1, 0, False
        self._handlers = {loop().STEPS[0]: self._on_range, loop().MODELS: self._on_model}

    def start(self) -> None:
        for domain, handler in self._handlers.items():
            self._subscriber.register(domain, "*", handler, priority=1, pending=True, queued=False)

    def stop(self) -> None:
        for domain, handler in self._handlers.items():
            self._subscriber.unregister(domain, "*", handler)

    def _on_range(self, event: Event) -> None:
        if event.data.message.startswith(loop().STEPS[1]):
            self._depth += 1 if event.site == Site.ENTER else -1
            if self._depth == 0:
                self._begin_step()

    def _on_model(self, event: Event) -> None:
        """The model that is called most often counts, so an encoder or a loss does not."""
        self._is_training = self._is_training or loop().has_optimizer()
        if event.site == Site.ENTER and not self._is_training:
            calls = self._calls[event.data.path] = self._calls.get(event.data.path, 0) + 1
            if calls > self._most_calls:
                self._most_calls = calls
                self._begin_step()
