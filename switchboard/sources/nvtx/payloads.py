"""These are the types of the `nvtx` source's payloads."""

from .._payload import Payload

__all__ = ["Annotation", "ThreadName"]


class Annotation(Payload):
    """This is the payload of the span `range` and the instant `mark`, in `nvtx`.

    Attributes:
        message: Its text, or None if it has none.
        domain: The name of its NVTX domain, or None for the default one.
        category_name: Its category's name, or None if that was given none.
        category: Its category's number, or 0 for none.
        color: Its colour as ARGB, or 0 for none.
        payload: The number that the program gave it, or None.
    """

    message: str | None
    domain: str | None
    category_name: str | None
    category: int
    color: int
    payload: int | float | None


class ThreadName(Payload):
    """This is the payload of the instant `named`, in `nvtx.thread`.

    Attributes:
        name: The name that the program gave the thread.
        thread: The kernel's id for the thread.
    """

    name: str
    thread: int


def type_of(domain: str, callback: str) -> type | None:
    """Return the type of that callback's payload, or None if this module does not have it."""
    return {"nvtx": Annotation, "nvtx.thread": ThreadName}.get(domain)
