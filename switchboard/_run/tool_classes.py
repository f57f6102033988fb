"""This module finds a tool by its name or its file, and imports its class."""

from __future__ import annotations

import os
import sys

from .._base.errors import ArgumentValueError, UnknownNameError
from .._base.suggestions import with_suggestions
from .._board.discovery import entries, own_entries
from .api import Tool

GROUP = "switchboard.tools"


def installed() -> dict[str, str]:
    """Return the entry point of each installed tool, by its name."""
    return entries(GROUP)


def find(word: str) -> tuple[str, str]:
    """Return the name and the entry of the tool that a user has given."""
    if "/" in word or word.endswith((".py", ".so")):
        if not os.path.isfile(path := os.path.expanduser(word)):
            raise ArgumentValueError(f"there is no tool {word}: no such file")
        return os.path.basename(word), os.path.abspath(path)
    if entry := own_entries(GROUP).get(word) or installed().get(word):
        return word, entry
    message = with_suggestions(f"unknown tool {word!r}", word, list(installed()))
    raise UnknownNameError(f"{message} (a file is given as ./{word}.py)")


def load(entry: str) -> type[Tool]:
    if not entry.startswith("/"):
        module, _, name = entry.partition("[")[0].partition(":")
        found = __import__(module.strip(), fromlist=["__name__"])
        return _only_tool(found, [name.strip()] if name else list(vars(found)))
    with open(entry, "rb") as file:
        source = file.read(4)
        if source == b"\x7fELF":
            from .c_tool import CTool

            return type(CTool.__name__, (CTool,), {"library": entry})
        source += file.read()
    # The name cannot be one of the program's, and no __pycache__ appears among the user's files.
    name = "switchboard_tool_" + "".join(c if c.isalnum() else "_" for c in entry[1:])
    if name not in sys.modules:
        found = sys.modules[name] = type(sys)(name)
        found.__file__ = entry
        sys.path.append(folder := os.path.dirname(entry))
        try:
            exec(compile(source, entry, "exec", dont_inherit=True), vars(found))
        except BaseException:
            del sys.modules[name]
            raise
        finally:
            del sys.path[len(sys.path) - 1 - sys.path[::-1].index(folder)]
    return _only_tool(sys.modules[name], list(vars(sys.modules[name])))


def _only_tool(module: object, names: list[str]) -> type[Tool]:
    """Return the one tool among these of the module's names that no other of them derives from."""
    values = (getattr(module, name) for name in names)
    tools = {each for each in values if isinstance(each, type) and issubclass(each, Tool)} - {Tool}
    leaves = [each for each in tools if not any(each in other.__mro__[1:] for other in tools)]
    if len(leaves) != 1:
        found = " and ".join(sorted(each.__name__ for each in leaves)) or "none"
        raise ArgumentValueError(f"it must have one subclass of switchboard.Tool, and has {found}")
    return leaves[0]


def describe_failure(error: BaseException) -> str:
    """Return a tool's exception in one line, with the innermost place that is not ours."""
    place, step = "", error.__traceback__
    ours = os.path.dirname(os.path.dirname(__file__)) + os.sep
    while step is not None:
        file = step.tb_frame.f_code.co_filename
        if os.path.isabs(file) and not file.startswith(ours):
            place = f", at {file}:{step.tb_lineno}"
        step = step.tb_next
    return f"{type(error).__name__}: {error}{place}"
