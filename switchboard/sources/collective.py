"""Any source of a communication library can feed the neutral `collective` domain.

It adds the domain with `add_domain(DOMAIN, CALLBACKS, layouts=LAYOUTS)`.
"""

from ctypes import Structure, c_char_p, c_uint64
from typing import NamedTuple

DOMAIN, CALLBACKS = "collective", ("call", "failed")


class Collective(NamedTuple):
    """A rank emits this as `collective.call`, just before it enqueues the call.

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


class Failure(Structure):
    """A rank emits this as `collective.failed`, when an earlier call has ended in an error.

    Its fields are those of that call's `Collective`, or all None if the backend does not show which
    of several calls it was. It is a C structure, so that a backend's own thread can emit it without
    the GIL. There, `2**64 - 1` stands for None.
    """

    _fields_ = [
        ("group", c_char_p),
        ("sequence", c_uint64),
        ("operation", c_char_p),
        ("peer", c_uint64),
    ]
    _optional_ = ["sequence", "peer"]


LAYOUTS = {"failed": Failure}
