"""The dispatch mode, and putting it on a thread. Importing this imports PyTorch."""

from __future__ import annotations

from functools import partial
from typing import Any

import attrs
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from switchboard import Callback, Domain
from switchboard.sources.device import Array

from ._dynamo import never_compiled
from ._operators import Run, has_other_modes, pass_on, runner_of


class _Stoppable:
    _stop: BaseException | None = None

    def stop_with(self, error: BaseException) -> None:
        """For a tool's handler, which cannot raise. At the enter, the operator does not run."""
        vars(self)["_stop"] = error


@attrs.frozen(eq=False, slots=False)  # which is quicker to make
class OperatorCall(_Stoppable):
    op: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def operands(self) -> list[Array]:
        from ._tensors import arrays_among  # which only the watcher needs

        return arrays_among((self.args, self.kwargs))

    def may_write(self) -> bool:
        return bool(getattr(getattr(self.op, "_schema", None), "is_mutable", True))


class Mode(TorchDispatchMode):  # type: ignore[misc]
    """It is pushed by hand, never entered: entering sets process-wide flags in stack order."""

    supports_higher_order_operators = True

    def __init__(self, domain: Domain) -> None:
        super().__init__()
        self.connected = False
        self._domain = domain
        # By id, since an operator's hash is a Python function. Its runner keeps it alive.
        self._known: dict[int, tuple[Run, Callback]] = {}

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Otherwise torch.compile falls back to eager."""
        return True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """PyTorch's way imports the compiler at the first operator. `never_compiled` does not."""
        return False

    @never_compiled
    def __torch_dispatch__(
        self, op: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        is_shared = types or has_other_modes()
        if not self.connected:
            return pass_on(op, args, kwargs) if is_shared else runner_of(op)(args, kwargs)
        known = self._known.get(id(op))
        if known is None:
            known = self._known[id(op)] = runner_of(op), self._domain.add(name_of(op))
        run, callback = known
        if is_shared:
            run = partial(pass_on, op)
        if not callback.active:
            return run(args, kwargs)
        call = OperatorCall(op, args, kwargs)
        with callback.span(call) as span:
            if call._stop is None:
                span.result = result = run(args, kwargs)
        if call._stop is not None:
            raise call._stop
        return result

    def set_on_this_thread(self, on: bool) -> bool:
        """At the bottom of the stack, so that other modes' `with` blocks still pair up.

        It returns whether the mode was on.
        """
        others = []
        while torch._C._len_torch_dispatch_stack() and not _top_is_internal():
            others.append(torch._C._pop_torch_dispatch_stack(None))
        for mode in [self] * on + [mode for mode in reversed(others) if mode is not self]:
            torch._C._push_on_torch_dispatch_stack(mode)
        return any(mode is self for mode in others)


def _top_is_internal() -> bool:
    """Fake tensors and the like have places of their own, below every user's mode."""
    top = torch._C._get_dispatch_stack_at(torch._C._len_torch_dispatch_stack() - 1)
    return getattr(top, "_mode_key", None) is not None


def name_of(op: Any) -> str:
    if isinstance(op, torch._ops.HigherOrderOperator):
        return f"{op.namespace}.{op.name()}"
    return str(op)
