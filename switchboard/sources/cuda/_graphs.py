"""Telling the graphs whose capture a tool has seen from the others."""

from collections.abc import Callable

from switchboard import Event, Site, Subscriber

_CALLS = [
    *("cuStreamBegin*apture*", "cuStreamEndCapture*", "cuGraphClone", "cuGraphInstantiate*"),
    *("cuGraphExecUpdate*", "cuGraphLaunch*", "cuGraphDestroy", "cuGraphExecDestroy"),
]


class Graphs:
    """Its handler is queued, and so takes the calls of all threads one by one."""

    def __init__(self, tool: Subscriber, on_unseen: Callable[[], object]) -> None:
        self._on_unseen = on_unseen
        self._capturing: set[int] = set()  # streams
        self._seen: set[int] = set()  # graphs, and their executable forms
        tool.register("cuda.driver", _CALLS, self._on_call, site=Site.EXIT, queued=True)

    def _on_call(self, event: Event) -> None:
        if event.result:
            return
        name, given = event.name, event.data._asdict()
        graph = given.get("hGraphExec") or given.get("hGraph")
        if name.startswith("cuStreamBegin"):
            self._capturing.add(given["hStream"])
        elif name.startswith("cuStreamEnd"):
            self._mark(given.get("phGraph"), given["hStream"] in self._capturing)
            self._capturing.discard(given["hStream"])
        elif name == "cuGraphClone":
            self._mark(given["phGraphClone"], given["originalGraph"] in self._seen)
        elif name.startswith(("cuGraphInstantiate", "cuGraphExecUpdate")):
            self._mark(given.get("phGraphExec") or graph, given["hGraph"] in self._seen)
        elif name.endswith("Destroy"):
            self._mark(graph, False)
        elif graph not in self._seen:
            self._on_unseen()

    def _mark(self, graph: int | None, is_seen: bool) -> None:
        if graph:
            (self._seen.add if is_seen else self._seen.discard)(graph)
