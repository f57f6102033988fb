"""The time of a graph's capture says whether a tool has seen or changed its kernels."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from switchboard import Event, Site, Subscriber

_CALLS = [
    *("cuStreamBegin*apture*", "cuStreamEndCapture*", "cuGraphClone", "cuGraphInstantiate*"),
    *("cuGraphExecUpdate*", "cuGraphLaunch*", "cuGraphDestroy", "cuGraphExecDestroy"),
]


class _Capture(NamedTuple):
    begin_ns: int  # 0 if that was before the tool came
    end_ns: int


class Graphs:
    """This follows the program's graphs. Its handler is queued, so calls come one by one."""

    def __init__(self, tool: Subscriber, on_unseen: Callable[[], object]) -> None:
        self._on_unseen = on_unseen
        self._capturing: dict[int, int] = {}  # by stream: when that began
        self._captures: dict[int, _Capture] = {}  # of live graphs, and their executable forms
        self._last_end_ns = 0
        tool.register("cuda.driver", _CALLS, self._on_call, site=Site.EXIT, queued=True)

    def holds_any(self, captured_at: Sequence[int]) -> bool:
        """Return whether a launch at one of those times is in a live graph or an open capture."""
        open_since = min([self._last_end_ns, *self._capturing.copy().values()])
        captures = set(self._captures.copy().values())
        return any(
            at > open_since or any(begin <= at <= end for begin, end in captures)
            for at in captured_at
        )

    def _on_call(self, event: Event) -> None:
        name, given = event.name, event.data._asdict()
        graph = given.get("hGraphExec") or given.get("hGraph") or 0
        if name.startswith("cuStreamEnd"):  # even one that fails ends the capture
            self._last_end_ns = event.time_ns
            begin_ns = self._capturing.pop(given["hStream"], 0)
            self._set(given.get("phGraph"), _Capture(begin_ns, event.time_ns))
        elif event.result:
            return
        elif name.startswith("cuStreamBegin"):
            self._capturing[given["hStream"]] = event.time_ns
        elif name == "cuGraphClone":
            self._set(given["phGraphClone"], self._captures.get(given["originalGraph"]))
        elif name.startswith(("cuGraphInstantiate", "cuGraphExecUpdate")):
            self._set(given.get("phGraphExec") or graph, self._captures.get(given["hGraph"]))
        elif name.endswith("Destroy"):
            self._set(graph, None)
        elif graph not in self._captures or not self._captures[graph].begin_ns:
            self._on_unseen()

    def _set(self, graph: int | None, capture: _Capture | None) -> None:
        if graph and capture:
            self._captures[graph] = capture
        elif graph:
            self._captures.pop(graph, None)
