"""The `cuda` source emits what CUPTI reports."""

import ctypes
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from switchboard import ArgumentValueError, Source, SourceError, SourceStatus, SwitchboardError
from switchboard.sources.device import HeldError

from ..._native.sources.cuda import (
    activities,
    contexts,
    cupti,
    flusher,
    graph_nodes,
    hook,
    maps,
    operations,
    stream_heads,
)
from . import _kineto, _sampler
from ._completions import Completions
from ._library import load_cupti
from ._signatures import install_signatures
from ._subscription import Subscription
from ._tables import DOMAINS, Tables
from ._work_domains import GRAPH, LAYOUTS

_EXIT_SECONDS = 0.25  # seconds for calls in progress to end, before their exits are given up
_RESOURCES = {
    "context_created": "context_created",
    "context_destroyed": "context_destroy_starting",
    "module_loaded": "module_loaded",
    "module_unloaded": "module_unload_starting",
}
_WORK = {"launch", "copy", "fill", "completed"}
_RESOURCES_OF_WORK = "context_destroy_starting", "graphnode_created"
_RESOURCES_OF_GRAPHS = "graphnode_cloned", "graphnode_destroy_starting"


class CudaSource(Source):
    """This source subscribes to CUPTI. With `takeover`, it first finalizes another tool's hold."""

    name = "cuda"

    def __init__(
        self, *, library: str | os.PathLike[str] | None = None, takeover: bool = False
    ) -> None:
        self._requested = library
        self.takeover = takeover
        self._overflows = hook.count_overflows()  # so far
        self._stepping_aside: ExitStack | None = None
        self._was_at_work = False
        self._gaps: list[str] = []

    def open(self) -> None:
        self._library, self._version = load_cupti(self._requested)
        if _kineto.is_profiling() and not self.takeover:
            raise HeldError("the program's own torch.profiler is running: start CUDA before it")
        known: dict[int, frozenset[int]] = {}
        device = self._device = self.add_device_domain()
        tables = Tables(self._version // 10000 or 12)
        self._driver_needs = install_signatures(tables.domains["driver"])
        operations.install(device)
        activities.install(device, self._driver_needs["work"])
        graph, stall = (
            self.add_domain(name, list(layouts), layouts=layouts, always=list(layouts))
            for name, layouts in LAYOUTS.items()
        )
        graph_nodes.install(graph["node"])
        flusher.install(stall["question"])
        stream_heads.install(stall["unfinished"])
        self._subscription = Subscription(self._version, known)
        self._completions = Completions(self._subscription)
        self._subscription.take(self.takeover)  # to find out now whether it can be had
        self._subscription.release()
        domains = {}
        for name, rows in tables.domains.items():
            known[DOMAINS[name]] = frozenset(row.id for row in rows)
            domains[DOMAINS[name]] = self.add_domain(
                f"cuda.{name}",
                {row.name: row.id for row in rows},
                layouts={row.name: row.layout for row in rows},
                always=[row.name for row in rows] if name in ("resource", "state") else (),
            )
            for row in rows:
                if words := row.output_words:
                    hook.set_outputs(DOMAINS[name], row.id, ctypes.sizeof(row.layout), words)
        self._driver_rows = {row.id: row for row in tables.domains["driver"]}
        resource = domains[DOMAINS["resource"]]
        self._resource_needs = {ours: resource[theirs].id for ours, theirs in _RESOURCES.items()}
        self._work_needs = {resource[name].id for name in _RESOURCES_OF_WORK}
        self._graph_needs = {resource[name].id for name in _RESOURCES_OF_GRAPHS}
        hook.install(domains)
        _kineto.around_profiles(self._step_aside, self._come_back)
        self._subscription.follow_forks()

    def configure(self, **options: Any) -> None:
        library = options.pop("library", None)
        if options.keys() - {"takeover"} or library not in (None, self._requested):
            raise ArgumentValueError("cuda is attached already, so only `takeover` can be changed")
        self.takeover = options.get("takeover", self.takeover)

    def connect(self) -> None:
        self._subscription.cancel_finalize()
        hook.set_connected(True)

    def update(self, wanted: Mapping[str, frozenset[int]]) -> None:
        device = {self._device[id].name for id in wanted["device"]}
        ids = {number: wanted[f"cuda.{name}"] for name, number in DOMAINS.items()}
        for name in device:
            if name in _RESOURCES:
                ids[DOMAINS["resource"]] |= {self._resource_needs[name]}
            else:
                ids[DOMAINS["driver"]] |= self._driver_needs[name]
        if device & _WORK:
            ids[DOMAINS["resource"]] |= self._work_needs
        if device & _WORK and wanted[GRAPH]:
            ids[DOMAINS["resource"]] |= self._graph_needs
        self._subscription.deliver(ids, "completed" in device, self.takeover)
        self._forget_unwatched(device)

    def disconnect(self) -> None:
        hook.set_connected(False)
        hook.wait_for_exits(_EXIT_SECONDS)
        if self._subscription.finalize():
            _sampler.free_names()
        self._forget_unwatched(set())

    def collect_completed(self, seconds: float) -> bool:
        return self._completions.collect(seconds)

    def force_completed(self) -> None:
        self._completions.force()

    def take_gaps(self) -> list[str]:
        gaps, self._gaps = self._gaps, []
        gaps += [*self._subscription.take_gaps(), *self._completions.take_gaps()]
        if overflows := hook.count_overflows() - self._overflows:
            self._overflows += overflows
            gaps.append(
                f"{overflows} calls that began while 16 were open on their thread, and the ends of "
                "those 16"
            )
        return gaps

    def is_still_connected(self) -> bool:
        return not self._subscription.is_lost()

    def survives_fork(self) -> bool:
        return self._subscription.is_paused

    def describe(self) -> SourceStatus:
        number = self._version
        return SourceStatus(
            version=f"CUPTI {number // 10000}.{number // 100 % 100}.{number % 100}"
            if number >= 10000
            else f"CUPTI 12 (API {number})",
            library=str(self._library),
            last_status=self._subscription.last_status,
            handle=cupti.handle() or None,
            shared=self._subscription.is_shared,
            dropped=activities.count_lost(),
        )

    def reenable(self, *, takeover: bool = False) -> None:
        with self._taking_over(takeover):
            super().reenable()

    @contextmanager
    def suspended(self, timeout: float | None = 5.0, *, takeover: bool = False) -> Iterator[None]:
        """Leave CUPTI to another tool inside the block. `takeover` applies at the block's end."""
        with self._taking_over(takeover), super().suspended(timeout):
            yield

    @contextmanager
    def _taking_over(self, takeover: bool) -> Iterator[None]:
        before = self.takeover
        self.takeover = before or takeover
        try:
            yield
        finally:
            if takeover:
                self.takeover = before

    def _step_aside(self) -> None:
        """Give CUPTI up. Nothing here may raise, since the program's own profiler calls it."""
        if self._stepping_aside is not None or not self.status.attached:
            return
        self._was_at_work = bool(cupti.handle())
        if self._was_at_work:
            self._gaps.append("the GPU's work while the program's own torch.profiler had CUPTI")
        self._stepping_aside = ExitStack()
        try:
            self._stepping_aside.enter_context(self.suspended())
        except SwitchboardError as error:
            self._gaps.append(f"perhaps more, since it could not step aside: {error}")

    def _come_back(self) -> None:
        """Take CUPTI back, now that the profiler has waited for the device.

        A source that nobody listens to leaves CUPTI alone until someone does.
        """
        stack, self._stepping_aside = self._stepping_aside, None
        if stack is None:
            return
        try:
            with stack:
                self._subscription.has_leftovers = True
                try:
                    if self._was_at_work:
                        self._subscription.reclaim(takeover=True)
                except SourceError:
                    self.finalize()
                    raise
        except SwitchboardError as error:
            self._gaps.append(f"the GPU's work after the program's own torch.profiler: {error}")

    def _forget_unwatched(self, device: set[str]) -> None:
        """Forget what we are no longer told of, since it would go stale."""
        if "free" not in device:
            maps.forget_allocations()
        if not device & _WORK:
            contexts.forget()
            maps.forget_captures()
