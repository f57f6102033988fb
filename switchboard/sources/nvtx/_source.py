"""The `nvtx` source names its injection library, and checks that it came in time."""

from __future__ import annotations

import os
import sys
from ctypes import Structure, c_char_p, c_uint32

import switchboard
from switchboard import Number, Source, SourceError

from ..._native.sources.nvtx import hook
from .._environment import address_in, setting
from . import _INJECTION, _VARIABLE, _check_free
from ._package import bound_cache


class NvtxData(Structure):  # sb_nvtx_data
    _fields_ = [
        *((name, c_char_p) for name in ("message", "domain", "category_name")),
        ("category", c_uint32),
        ("color", c_uint32),
        ("payload", Number),
    ]


class ThreadData(Structure):  # sb_nvtx_thread_data
    _fields_ = [("name", c_char_p), ("thread", c_uint32)]


def _check_in_time(was_set: bool) -> None:
    """Raise if the `nvtx` package cannot be heard.

    Each library reads the variable at its own first call, and this forces that of the package.
    """
    package = sys.modules.get("nvtx")
    if package is None or not hasattr(package, "enabled"):  # as while it is being imported
        return
    if not package.enabled():
        raise SourceError("the nvtx package is switched off: unset NVTX_DISABLE")
    if was_set:
        return
    before = hook.domains_created()
    package.get_domain("switchboard")
    if hook.domains_created() == before:
        raise SourceError(
            "the nvtx package has already made a call, so it is too late to hook it: attach before "
            f"it is first used, or start the program with {_VARIABLE}={_INJECTION}"
        )


class NvtxSource(Source):
    name = "nvtx"
    inline_steps = True
    _said = 0  # of the ranges that were too deep

    def open(self) -> None:
        _check_free()
        was_set = bool(os.environ.get(_VARIABLE))
        domain = self.add_domain(
            "nvtx", ["range", "mark"], layouts={"range": NvtxData, "mark": NvtxData}
        )
        threads = self.add_domain("nvtx.thread", ["named"], layouts={"named": ThreadData})
        hook.use_injection(address_in(_INJECTION, "sb_nvtx_injection"))
        with setting(_VARIABLE, _INJECTION):
            _check_in_time(was_set)
        hook.install(domain["range"], domain["mark"], threads["named"], bound_cache)
        self._early_users = hook.early_users()

    def connect(self) -> None:
        hook.set_connected(True)

    def disconnect(self) -> None:
        hook.set_connected(False)

    def take_gaps(self) -> list[str]:
        """Return the gaps.

        A library that came before us stays unheard, so each tool is told of it.
        """
        gaps = [
            f"the ranges and marks of {name}, which used NVTX before the source was attached: "
            f"start the program with {_VARIABLE}={_INJECTION}"
            for name in self._early_users
        ]
        if too_deep := hook.count_too_deep() - self._said:
            self._said += too_deep
            gaps.append(
                f"{too_deep} ranges that were pushed more than 4096 deep: is a pop missing?"
            )
        return gaps

    def describe(self) -> switchboard.SourceStatus:
        return switchboard.SourceStatus(library=_INJECTION)
