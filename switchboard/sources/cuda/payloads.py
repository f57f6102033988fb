"""These are the types of the `cuda` source's payloads.

That of a function in `cuda.driver` or `cuda.runtime` has the function's name, as in
`Event[cuMemAlloc_v2]`. The few whose arguments were different in CUDA 12 are in `payloads12` too.
"""

from .._payload import Payload
from . import _function_payloads, payloads12
from ._function_payloads import *  # noqa: F403


class Resource(Payload):
    """This is the payload of the instants in `cuda.resource`. A field that does not apply is 0.

    Attributes:
        context: The context's handle.
        stream: The stream's handle.
        module: CUPTI's number for the module.
        cubin: The address of the module's code.
        cubin_bytes: The size of that code.
        graph: The graph's handle.
        original_graph: The graph that it was cloned from.
        node: The node's handle.
        original_node: The node that it was cloned from.
        node_type: The node's `CUgraphNodeType`.
        dependency: The node that it depends on.
        graph_exec: The executable graph's handle.
        descriptor: The address of CUPTI's own description of the resource.
    """

    context: int
    stream: int
    module: int
    cubin: int
    cubin_bytes: int
    graph: int
    original_graph: int
    node: int
    original_node: int
    node_type: int
    dependency: int
    graph_exec: int
    descriptor: int


class Sync(Payload):
    """This is the payload of the instants in `cuda.sync`.

    Attributes:
        context: The context that was waited for, or that of the stream.
        stream: The stream that was waited for.
    """

    context: int
    stream: int


class State(Payload):
    """This is the payload of the instants in `cuda.state`.

    Attributes:
        result: CUPTI's status.
        message: CUPTI's explanation.
    """

    result: int
    message: str | None


def type_of(domain: str, callback: str, version: int = 13) -> type | None:
    """Return the type of that callback's payload in that `version` of CUDA, or else None."""
    if domain not in ("cuda.driver", "cuda.runtime"):
        return {"cuda.resource": Resource, "cuda.sync": Sync, "cuda.state": State}.get(domain)
    newest = getattr(_function_payloads, callback, None)
    return getattr(payloads12, callback, newest) if version == 12 else newest
