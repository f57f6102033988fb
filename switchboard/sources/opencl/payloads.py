"""These are the types of the `opencl` source's payloads.

That of a function in `opencl.runtime` has the function's name, as in `Event[clCreateBuffer]`.
"""

from .._payload import Payload
from . import _function_payloads
from ._function_payloads import *  # noqa: F403


class Resource(Payload):
    """This is the payload of the instants in `opencl.resource`.

    Attributes:
        handle: The object's handle.
        context: Its context's handle.
        parent: A kernel's program, or the buffer whose memory this one shares; or 0.
        bytes: The size of a buffer, an image or a pipe.
    """

    handle: int
    context: int
    parent: int
    bytes: int


def type_of(domain: str, callback: str) -> type | None:
    """Return the type of that callback's payload, or None if this module does not have it."""
    if domain == "opencl.runtime":
        return getattr(_function_payloads, callback, None)
    return Resource if domain == "opencl.resource" else None
