"""The `nvtx` source: ranges and marks, through NVTX's injection interface."""

import os
import sys
from ctypes import Structure, c_char_p, c_uint32

from .._core.errors import SourceError
from .._core.nvtx import hook
from .._layouts import Number
from .._source import Source, SourceStatus
from ._environment import address_in, setting, shim_beside

INJECTION = shim_beside(hook, "injection")
_VARIABLE = "NVTX_INJECTION64_PATH"


class Data(Structure):  # sb_nvtx_data
    _fields_ = [
        *((name, c_char_p) for name in ("message", "domain", "category_name")),
        ("category", c_uint32),
        ("color", c_uint32),
        ("payload", Number),
    ]


def _check_in_time() -> None:
    """Each library reads the variable at its own first call. Only the package can be asked."""
    package = sys.modules.get("nvtx")
    if package is None:
        return
    if not package.enabled():
        raise SourceError("the nvtx package is switched off: unset NVTX_DISABLE")
    before = hook.domains_created()
    package.get_domain("switchboard")
    if hook.domains_created() == before:
        raise SourceError(
            "the nvtx package has already made a call, so it is too late to hook it: attach before "
            f"it is first used, or start the program with {_VARIABLE}={INJECTION}"
        )


class NvtxSource(Source):
    name = "nvtx"

    def open(self) -> None:
        holder = os.environ.get(_VARIABLE)
        if holder and holder != str(INJECTION):
            raise SourceError(
                f"NVTX has one listener, and {_VARIABLE} names {holder}: run without that tool"
            )
        domain = self.add_domain("nvtx", ["range", "mark"], layouts={"range": Data, "mark": Data})
        hook.use_injection(address_in(INJECTION, "sb_nvtx_injection"))
        with setting(_VARIABLE, str(INJECTION)):
            _check_in_time()
        hook.install(domain["range"], domain["mark"])

    def connect(self) -> None:
        hook.set_connected(True)

    def disconnect(self) -> None:
        hook.set_connected(False)

    def describe(self) -> SourceStatus:
        return SourceStatus(library=str(INJECTION))
