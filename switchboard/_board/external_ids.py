"""An external id labels the device's work with a number of a tool's own."""

from .._base.arguments import as_integer
from .._base.errors import ArgumentValueError, StateError
from .._native.api import external_ids


def push_external_id(id: int) -> None:
    """Give this task's launches, copies and fills `id` as their `external_id`, until it is popped.

    Their `completed` events have it too, which ties a kernel to an operator, for example. Each
    thread, asyncio task and greenlet has a stack, which all tools share, and its top counts. A task
    whose stack is empty has its thread's id, and 0 means none.
    """
    number = as_integer(id, "an external id must be an int")
    if not 0 < number < 2**64:
        raise ArgumentValueError(f"an external id must be 1 to 2**64 - 1, not {number}")
    external_ids.push_id(number)


def pop_external_id() -> int:
    """Undo this task's latest `push_external_id`, and return its id."""
    if number := external_ids.pop_id():
        return number
    raise StateError("this thread or task has no external id to pop")
