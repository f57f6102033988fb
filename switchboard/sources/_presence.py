"""This module tells whether the program has loaded a source's runtime."""

import os
import sys

from .._board.declaration import Declaration
from .._native.platform.libraries import loaded_libraries


def libraries_of(declaration: Declaration) -> set[str]:
    """Return the runtime's libraries that are loaded."""
    return {
        path
        for path in (loaded_libraries() if declaration.libraries else ())
        if os.path.basename(path).startswith(declaration.libraries)
    }


def is_loaded(declaration: Declaration) -> bool:
    if declaration.libraries:
        return bool(libraries_of(declaration))
    return is_imported(declaration)


def may_be_loaded(declaration: Declaration) -> bool:
    """Return whether the runtime is loaded, or the source does not say how to tell."""
    return is_loaded(declaration) or not (declaration.modules or declaration.libraries)


def is_imported(declaration: Declaration) -> bool:
    return any(sys.modules.get(name) is not None for name in declaration.modules)
