"""This module finds the `Runtime` of a source of `device`."""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from importlib.util import find_spec

from .._base.errors import SourceError
from .._board.board import default
from .._board.discovery import declaration_of, declarations, resolve
from ._presence import may_be_loaded
from .device import MissingPartError, Region, Runtime

installed = cache(declarations)


def names() -> list[str]:
    return [name for name, declaration in installed().items() if declaration.runtime]


@cache
def runtime_of(name: str) -> Runtime | None:
    """Return a source's `Runtime`, or None if no installed source of that name has one."""
    declaration = installed().get(name)
    if declaration is None or declaration.runtime is None:
        return None
    found: Runtime = resolve(name, declaration.runtime)(name)
    return found


def runtime(name: str) -> Runtime:
    if (found := runtime_of(name)) is None:
        declaration_of(name)  # which raises if it is not even installed
        raise MissingPartError(name, "memory or code")
    return found


def attach(name: str) -> Runtime:
    found = runtime(name)
    default().attach(name)
    return found


def attach_early() -> None:
    """Attach, as a tool is imported, the runtimes that cannot be hooked after their first call."""
    for name, declaration in installed().items():
        if declaration.attach_early and any(map(find_spec, declaration.modules)):
            with suppress(SourceError):  # the tool attaches again, and then says why it cannot
                default().attach(name)


def device_region(address: int, size: int) -> Region | None:
    """Return the device's region at an address, or None for the host's own memory."""
    for name in names():
        if may_be_loaded(installed()[name]) and (region := runtime(name).region_at(address, size)):
            attach(name)
            return region
    return None
