"""The stack of a PyTorch program can show what it is waiting for."""

from .records import ProcessRecord

_RENDEZVOUS = "init_process_group", "new_group"


def meeting_of(record: ProcessRecord) -> str | None:
    """Return the function that makes a group, if the process is in one."""
    frames = record.main_thread.frames if record.main_thread else ()
    inside = (name for file, _, name in frames if file.endswith("/distributed_c10d.py"))
    return next((name for name in inside if name in _RENDEZVOUS), None)


def awaits_a_call(record: ProcessRecord) -> bool:
    """Return whether the process is where a program waits for its asynchronous calls."""
    file = record.main_thread.frames[0][0] if record.main_thread else ""
    return record.is_in_wait or "/torch/distributed/" in file or "/torch/autograd/" in file
