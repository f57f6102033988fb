"""This module finds sources and tools by their entry points."""

from __future__ import annotations

import os
import sys

from .._base import log
from .._base.errors import ArgumentTypeError, SourceError, UnknownSourceError
from .._base.suggestions import with_suggestions
from .declaration import Declaration

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .source import Source

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_DECLARED = "switchboard.declarations"


def entries(group: str) -> dict[str, str]:
    """Return a group's entry points. Importing `importlib.metadata` would delay the program."""
    found: dict[str, str] = {}
    for folder in _PACKAGE, *_metadata_folders():
        for name, entry in _entries_in(folder, group).items():
            found.setdefault(name, entry)
    return found


def own_entries(group: str) -> dict[str, str]:
    """Return those of this package, which come first, and need no search."""
    return _entries_in(_PACKAGE, group)


def _metadata_folders() -> Iterator[str]:
    for folder in sys.path:
        if isinstance(folder, str) and os.access(folder or ".", os.R_OK | os.X_OK):
            names = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
            for name in sorted(names):
                if name.endswith((".dist-info", ".egg-info")):
                    yield os.path.join(folder, name)


def _entries_in(folder: str, group: str) -> dict[str, str]:
    path = os.path.join(folder, "entry_points.txt")
    if not os.access(path, os.R_OK):
        return {}
    with open(path, "rb") as file:
        lines = file.read().partition(f"[{group}]".encode())[2].partition(b"\n[")[0]
    pairs = (line.partition("=") for line in lines.decode().splitlines())
    return {name.strip(): entry.strip() for name, equals, entry in pairs if equals}


def resolve(name: str, entry: str) -> Any:
    """Return the object that `module:attribute` names, for the source of that name."""
    module, _, attributes = entry.partition("[")[0].partition(":")
    try:
        __import__(module.strip())
        found = sys.modules[module.strip()]
        for attribute in filter(None, attributes.strip().split(".")):
            found = getattr(found, attribute)
    except (ImportError, AttributeError) as error:
        raise SourceError(
            f"the source {name!r} is installed but cannot be loaded ({error}): reinstall it"
        ) from error
    return found


def load_declaration(name: str, entry: str) -> Declaration:
    found = resolve(name, entry)
    if not isinstance(found, Declaration):
        raise SourceError(
            f"the entry point {name!r} in {_DECLARED} is not a Declaration: {found!r}"
        )
    return found


def declarations(
    on_problem: Callable[[str, str], object] = log.source_unusable,
) -> dict[str, Declaration]:
    """Return the declaration of each installed source, by its name.

    One that is broken is left out, and `on_problem(name, problem)` is told. The default logs it.
    """
    found = {}
    for name, entry in entries(_DECLARED).items():
        try:
            found[name] = load_declaration(name, entry)
        except SourceError as error:
            on_problem(name, str(error))
    return found


def declaration_of(name: str) -> Declaration:
    if entry := own_entries(_DECLARED).get(name) or entries(_DECLARED).get(name):
        return load_declaration(name, entry)
    raise UnknownSourceError(with_suggestions(f"unknown source {name!r}", name, source_names()))


def source_names() -> list[str]:
    return sorted(entries(_DECLARED))


def make_source(name: str, options: dict[str, Any]) -> Source:
    from .source import Source

    factory = resolve(name, declaration_of(name).source)
    try:
        source = factory(**options)
    except TypeError as error:
        if error.__traceback__ is None or error.__traceback__.tb_next is not None:
            raise  # from inside the constructor, so the options fit it
        raise ArgumentTypeError(f"the source {name!r} cannot take {[*options]}: {error}") from None
    if not isinstance(source, Source):
        raise SourceError(f"the entry point {name!r} gave {source!r}, not a Source")
    return source
