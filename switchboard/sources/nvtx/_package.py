"""This module bounds the memory that the `nvtx` package spends on messages.

With no tool it keeps none. Under one, it registers each new message with NVTX and caches it for
good, so a program that puts a step's number into its ranges would grow for as long as it is traced.
"""

import sys
from functools import lru_cache
from typing import Any

from ..._native.sources.nvtx import hook

_KEPT = 4096


class _Registration:
    """This lets our copy of a message go when the package's handle does."""

    def __init__(self, text: str) -> None:
        self._text = text.encode()

    def __del__(self, release: Any = hook.release_string) -> None:
        release(self._text)


def bound_cache() -> None:
    """Limit the package's cache.

    That waits until strings pile up, so most programs never see it.
    """
    domain: Any = getattr(sys.modules.get("nvtx"), "Domain", None)
    cached: Any = getattr(domain, "get_registered_string", None)
    if not hasattr(cached, "cache_info") or cached.cache_info().maxsize is not None:
        return

    def get_registered_string(self: object, string: object) -> object:
        registered = cached.__wrapped__(self, string)
        if isinstance(string, str):
            registered._switchboard_registration = _Registration(string)
        return registered

    get_registered_string.__doc__ = cached.__doc__
    domain.get_registered_string = lru_cache(_KEPT)(get_registered_string)
