"""A source of Python's garbage collections: a span for each, named after its generation."""

import gc
import platform
from collections.abc import Mapping

from switchboard import Declaration, Source, SourceStatus, Span

declaration = Declaration(f"{__name__}:GarbageCollections", events=["gc"])


class GarbageCollections(Source):
    name = "gc"

    def open(self) -> None:
        self._domain = self.add_domain("gc", ["young", "middle", "old"], queued=False)
        self._span: Span | None = None  # collections do not overlap

    def update(self, wanted: Mapping[str, frozenset[int]]) -> None:
        """Be in the collector's way only while someone listens."""
        if not wanted["gc"]:
            self.disconnect()
        elif self._on_phase not in gc.callbacks:
            gc.callbacks.append(self._on_phase)

    def disconnect(self) -> None:
        if self._on_phase in gc.callbacks:
            gc.callbacks.remove(self._on_phase)

    def describe(self) -> SourceStatus:
        return SourceStatus(version=platform.python_version())

    def _on_phase(self, phase: str, info: dict[str, int]) -> None:
        if phase == "start":
            self._span = self._domain[info["generation"]].span().__enter__()
        elif self._span is not None:
            span, self._span = self._span, None
            span.result = info["collected"]
            span.__exit__(None, None, None)
