"""Labelling the device's work with numbers of a tool's own."""

from .._base.errors import ArgumentValueError, StateError
from .._native.api import external_ids
from .arguments import as_integer


def push_external_id(id: int) -> None:
    """Until it is popped, this thread's launches, copies and fills have it as `external_id`.

    So do their `completed` events. All tools share a thread's stack, and its top counts.
    """
    number = as_integer(id, "an external id must be an int")
    if not 0 < number < 2**64:
        raise ArgumentValueError(f"an external id must be 1 to 2**64 - 1, not {number}")
    external_ids.push_id(number)


def pop_external_id() -> int:
    """Undo this thread's latest `push_external_id`, and give its id."""
    if number := external_ids.pop_id():
        return number
    raise StateError("this thread has no external id to pop")
