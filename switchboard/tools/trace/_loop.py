"""A framework's source declares what its training loop looks like."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from switchboard import declarations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


@cache
def loop() -> ModuleType:
    """Return the module that describes it. One built-in source has such a module."""
    known = declarations(lambda name, problem: None).values()
    return import_module(next(each._loop for each in known if each._loop))
