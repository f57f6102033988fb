"""The `torch` source is in PyTorch's way only while someone listens."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from switchboard import Callback, Source, SourceStatus, SwitchboardError

from ..._native.sources.libtorch import calls, hook
from ._abi import bind, import_torch

if TYPE_CHECKING:
    from switchboard.sources.device import Array

    from ._effects import Effects

_OTHERS = "(others)"


class OperatorCall(calls.OperatorCall):
    """The payload of `torch.op` has `op`, `args` and `kwargs`."""

    __slots__ = ()

    def operands(self) -> list[Array]:
        from ._tensors import arrays_among  # which only the watcher needs

        return arrays_among(self.aliases({}))


class TorchSource(Source):
    name = "torch"
    inline_steps = True

    def open(self) -> None:
        torch = import_torch()
        bind(torch)
        from ._effects import effects_of

        domain = self.add_domain("torch.op", queued=False, pending=True)

        def describe(name: str, overload: str) -> tuple[Effects, Callback]:
            effects = effects_of(name, overload)
            try:
                return effects, domain.add(effects.full_name)
            except SwitchboardError:  # its name is too long, or the domain is full
                return effects, domain.add(_OTHERS)

        self._status = SourceStatus(version=str(torch.__version__), library=torch.__file__)
        calls.install(describe, OperatorCall)

    def update(self, wanted: Mapping[str, frozenset[int]]) -> None:
        """A handler may wait for an operator that has no id yet, so any listener counts."""
        hook.listen_to_calls(self.has_listeners)

    def disconnect(self) -> None:
        hook.listen_to_calls(False)

    def describe(self) -> SourceStatus:
        return self._status
