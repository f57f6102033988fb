"""The neutral `collective` domain, which any source of a communication library can feed."""

from typing import NamedTuple

DOMAIN, CALLBACK = "collective", "call"


class Collective(NamedTuple):
    """The payload of `collective.call`, which a rank emits just before it enqueues the call.

    Attributes:
        group: The group's name, which is the same on all its members.
        members: Their ranks in the job.
        rank: The caller's rank in the job.
        sequence: The call's number, from 1, among this rank's collectives in the group. Sends to
            one peer are numbered apart, and so are receives from one. None if it is not known.
        operation: Such as `all_reduce`, `barrier`, `send` or `recv`.
        peer: The rank at the other end, or at the root. None if there is none, or any will do.
        tensors: The types and sizes of the inputs, as in `float32[8,64], int64[3]`.
        line: The program's line that made the call, as in `/home/me/train.py:41`, or None.
        blocking: Whether the rank's later work is sure to wait for this call.
    """

    group: str
    members: tuple[int, ...]
    rank: int
    sequence: int | None
    operation: str
    peer: int | None
    tensors: str
    line: str | None
    blocking: bool
