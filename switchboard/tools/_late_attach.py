"""Attaching each source when the program loads its runtime, and no sooner.

Until then the program may still set the runtime's variables, and choose its libraries.
"""

from __future__ import annotations

import os
import sys

from .._core.errors import SourceError
from .._core.interrupts import is_interrupt
from .._core.libraries import loaded_libraries
from .._core.runtime_starts import RuntimeStart
from .._discovery import declared_entries, load_declaration
from ._import_hook import after_import
from ._own_imports import own_imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .._declaration import Declaration

NOT_USED = "attached only once the program loads it, and it did not"


def installed_declarations(on_problem: Callable[[str, str], object]) -> dict[str, Declaration]:
    found = {}
    for name, entry in declared_entries().items():
        try:
            found[name] = load_declaration(name, entry)
        except SourceError as error:
            on_problem(name, str(error))
    return found


def libraries_of(declaration: Declaration) -> set[str]:
    """Those of the runtime that are loaded."""
    return {
        path
        for path in (loaded_libraries() if declaration.libraries else ())
        if os.path.basename(path).startswith(declaration.libraries)
    }


def is_loaded(declaration: Declaration) -> bool:
    if declaration.libraries:
        return bool(libraries_of(declaration))
    return any(sys.modules.get(name) is not None for name in declaration.modules)


class LateAttach:
    """Calls `attach(name)` once. What goes wrong there goes to `on_problem`, not to the program."""

    def __init__(
        self,
        name: str,
        declaration: Declaration,
        attach: Callable[[str], object],
        on_problem: Callable[[str, str], object],
    ) -> None:
        self._name, self._declaration = name, declaration
        self._attach, self._on_problem = attach, on_problem
        self._pending = {name}
        self._start = RuntimeStart(name, self._now)
        declaration.prepare()
        self._if_loaded()
        for module in declaration.modules:
            after_import(module, self._if_loaded)

    def _if_loaded(self) -> None:
        if self._pending and is_loaded(self._declaration):
            self._now()

    def _now(self) -> None:
        self._start.cancel()
        try:
            self._pending.remove(self._name)  # one step, so that one thread alone gets past it
        except KeyError:
            return
        try:
            with own_imports():
                self._attach(self._name)
        except Exception as error:
            if is_interrupt(error):
                raise
            self._on_problem(self._name, str(error))
            return
        if self._start.is_late():
            self._on_problem(
                self._name,
                "its first calls are missing, since it started from C beside other Python threads: "
                "attach it first, or start it before them",
            )
