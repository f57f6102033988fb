"""This module shows events as they happen."""

import json
import os
from contextlib import suppress
from typing import Any

from switchboard import Event, Site

from ...._base.stderr import printable
from ...._native.sources.shared.descriptions import describe
from .settings import Settings

_HANDLE = 1 << 32  # a number this large is an address or a handle


def _show_native(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}={_show_native(item)}" for name, item in value.items())
    return hex(value) if isinstance(value, int) and value >= _HANDLE else repr(value)


def _show(value: Any) -> str:
    if type(value).__module__ == Event.__module__:  # a native payload
        return _show_native(value._asdict())
    described = json.loads(describe(value))
    return repr(described) if isinstance(described, dict) else _show_native(described)


class Printer:
    """These handlers are queued. The queue keeps their order, so they can follow the window."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._seen = self._inside = 0

    def on_range(self, event: Event) -> None:
        self._follow(event, next(iter(event.data._asdict().values())))

    def on_zone(self, event: Event) -> None:
        self._follow(event, getattr(event.data, "zone_name", event.name))

    def _follow(self, event: Event, name: object) -> None:
        if event.site is Site.EXIT:
            self._inside -= bool(event.slot)
        elif event.site is Site.ENTER and name == self._settings.range:
            event.slot = 0 <= self._seen - self._settings.skip < self._settings.ranges
            self._seen += 1
            self._inside += event.slot

    def on_event(self, event: Event) -> None:
        is_inside = self._settings.range is None or self._inside
        if event.site is Site.ENTER:
            event.slot = event.time_ns if is_inside else None
        elif event.slot if event.site is Site.EXIT else is_inside:
            line = f"{event.domain}.{event.name}({'' if event.data is None else _show(event.data)})"
            if event.error is not None or event.result is not None:
                line += f" = {_show(event.result if event.error is None else event.error)}"
            if event.slot:
                line += f" <{(event.time_ns - event.slot) / 1000:.1f} us>"
            with suppress(OSError):  # the program may have closed it
                os.write(2, f"[{event.thread}] {printable(line)}\n".encode())
