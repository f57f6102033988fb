"""This module keeps a tool's imports apart from same-named modules beside the script.

A program may have an `attr.py` or a `random.py`. It must get its own, and we the real ones.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

_OURS = sys.stdlib_module_names | {"attr", "attrs", "structlog"}

_hidden: dict[str, ModuleType] = {}  # what we have imported under a name that the program has


def _script_folder() -> str | None:
    """Return the folder that Python will put first on `sys.path`, once the tools have started."""
    script = sys.argv[0]
    if sys.flags.safe_path:
        return None
    if script in ("", "-", "-c", "-m"):
        return os.path.abspath("") if os.path.isdir(".") else None
    return (
        os.path.abspath(script)
        if os.path.isdir(script)
        else os.path.dirname(os.path.realpath(script))
    )


def _names_taken(folder: str | None) -> set[str]:
    if folder is None or not os.path.isdir(folder) or not os.access(folder, os.R_OK):
        return set()
    return {
        name
        for entry in os.listdir(folder)
        if (name := entry.removesuffix(".py")) in _OURS
        and os.path.isfile(os.path.join(folder, entry if entry != name else f"{name}/__init__.py"))
    }


_folder = _script_folder()
_taken = _names_taken(_folder)


def _among_taken() -> dict[str, ModuleType]:
    loaded = list(sys.modules.items()) if _taken else []
    return {name: module for name, module in loaded if name.partition(".")[0] in _taken}


def hide_all_but(earlier: set[str]) -> None:
    """Hide what a tool's start has imported. `earlier` are the modules that were there before."""
    for name in _among_taken().keys() - earlier:
        _hidden[name] = sys.modules.pop(name)


class own_imports:
    """In this block a tool imports while the program runs. Usually it has nothing to do."""

    def __enter__(self) -> None:
        self._path = sys.path
        self._programs = _among_taken()
        if _taken:
            sys.path = [each for each in sys.path if os.path.abspath(each) != _folder]
        for name, module in self._programs.items():
            if str(getattr(module, "__file__", "")).startswith(f"{_folder}/"):
                del sys.modules[name]
        sys.modules.update(_hidden)

    def __exit__(self, *exception: object) -> None:
        for name, module in _among_taken().items():
            if self._programs.get(name) is not module:
                _hidden[name] = sys.modules.pop(name)
        sys.modules.update(self._programs)
        if _taken:
            sys.path = self._path
