"""The `libtorch` source is in PyTorch's way only while someone listens."""

from __future__ import annotations

from collections.abc import Mapping
from ctypes import Structure, c_bool, c_char_p, c_int32, c_int64, c_uint64
from typing import TYPE_CHECKING

import switchboard
from switchboard import Source

from ..._native.sources.libtorch import allocator, collectives, hook, modules
from ..collective import CALLBACKS, DOMAIN, LAYOUTS
from ..libtorch import _FIXED
from ._abi import bind, import_torch
from ._collectives import install

if TYPE_CHECKING:
    from ._compiles import Compiles
    from ._module_calls import ModuleCalls

_OTHERS = "(others)"


class Operator(Structure):  # sb_libtorch_op_data, and so on
    _fields_ = [("node", c_uint64), ("backward", c_bool)]


class Range(Structure):
    _fields_ = [("message", c_char_p)]


class Inputs(Structure):
    _fields_ = [("shapes", c_char_p)]


class Module(Structure):
    _fields_ = [("path", c_char_p), ("type", c_char_p)]


class Memory(Structure):
    _fields_ = [("bytes", c_int64), ("total", c_uint64), ("address", c_uint64)]


class LibtorchSource(Source):
    name = "libtorch"
    inline_steps = True

    def open(self) -> None:
        torch = import_torch()
        symbols = bind(torch)
        self._version, self._library = str(torch.__version__), torch.__file__
        self._module_calls: ModuleCalls | None = None
        self._compiles: Compiles | None = None
        self._gaps: list[str] = []
        operators = self.add_domain(
            "libtorch.op", [_OTHERS], layouts={_OTHERS: Operator}, pending=True
        )
        work = type("Range", (Structure,), {"_fields_": Range._fields_, "_result_": c_int32})
        ranges, works, inputs, forward, memory = (
            self.add_domain(
                domain, [name], layouts={name: layout}, always=[name] * (layout is Memory)
            )[name]
            for (domain, name), layout in zip(
                _FIXED.items(), (Range, work, Inputs, Module, Memory), strict=True
            )
        )
        hook.install(operators[_OTHERS], ranges, works, inputs)
        self._collectives = self.add_domain(DOMAIN, CALLBACKS, layouts=LAYOUTS)
        allocator.install(symbols, memory)
        model = self.add_domain("libtorch.model", ["call"], layouts={"call": Module})["call"]
        modules.install(forward, model)
        self._compile = self.add_domain("libtorch.compile", ["compile"])["compile"]

    def update(self, wanted: Mapping[str, frozenset[int]]) -> None:
        """A handler may wait for an operator that has no id yet, so any listener counts."""
        self._listen({name for name in wanted if self.has_listeners_in(name)})

    def disconnect(self) -> None:
        self._listen(set())

    def _listen(self, domains: set[str]) -> None:
        to_operators = not domains <= {"libtorch.range", "libtorch.collective", DOMAIN}
        hook.listen(bool(domains), to_operators, "libtorch.inputs" in domains)
        if DOMAIN in domains:
            self._gaps += install(import_torch(), self._collectives["failed"])
        collectives.listen(self._collectives["call"] if DOMAIN in domains else None)
        if not allocator.listen("libtorch.memory" in domains):
            self._gaps = ["tensor memory: the program has given PyTorch an allocator of its own"]
        wants_modules = not domains.isdisjoint(["libtorch.module", "libtorch.model"])
        if "libtorch.module" in domains:
            from ._modules import follow_parents

            follow_parents()
        if wants_modules and self._module_calls is None:
            from ._module_calls import ModuleCalls

            self._module_calls = ModuleCalls()
        if self._module_calls is not None:
            self._module_calls.listen(wants_modules, may_recompile="libtorch.module" in domains)
        if "libtorch.compile" in domains and self._compiles is None:
            from ._compiles import Compiles

            self._compiles = Compiles(self._compile)
        if self._compiles is not None:
            self._compiles.listen("libtorch.compile" in domains)

    def take_gaps(self) -> list[str]:
        gaps, self._gaps = self._gaps, []
        return gaps + collectives.take_gaps()

    def describe(self) -> switchboard.SourceStatus:
        return switchboard.SourceStatus(version=self._version, library=self._library)
