"""cython_ext/ is built into this package. The modules of each folder share one library."""

from __future__ import annotations

import os
import sys
from _imp import extension_suffixes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec


def library(*parts: str) -> str:
    return os.path.join(os.path.dirname(__file__), *parts) + extension_suffixes()[0]


class _Finder:
    """Python looks for a file of the module's own name, and asks this only when there is none."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if not name.startswith(f"{__name__}."):
            return None
        from importlib.machinery import ExtensionFileLoader, ModuleSpec

        file = library(*name.split(".")[2:-1], "library")
        if not os.path.exists(file):
            return None
        spec = ModuleSpec(name, ExtensionFileLoader(name, file), origin=file)
        spec.has_location = True
        return spec


sys.meta_path.append(_Finder)
