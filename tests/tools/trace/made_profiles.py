"""Traces as torch.profiler writes them, whose every time a test chooses, in microseconds."""

import gzip
import json
from itertools import count

PID = 4000
_correlations = count(100)


def event(category, name, start, end, tid=PID, pid=PID, **arguments):
    place = {"pid": pid, "tid": tid, "ts": start, "dur": end - start}
    return {"ph": "X", "cat": category, "name": name, **place, "args": arguments}


def op(name, start, end, tid=PID, **arguments):
    return event("cpu_op", name, start, end, tid, **arguments)


def annotation(name, start, end, tid=PID):
    return event("user_annotation", name, start, end, tid)


def frame(name, start, end, tid=PID):
    return event("python_function", name, start, end, tid)


def call(name, start, end, tid=PID, **arguments):
    return event(
        "cuda_runtime", name, start, end, tid, correlation=next(_correlations), **arguments
    )


def work(name, start, end, by=None, stream=7, device=0, category="kernel", **arguments):
    """`by` is the call that launched it."""
    arguments |= {"correlation": by["args"]["correlation"] if by else 1, "stream": stream}
    return event(category, name, start, end, stream, device, device=device, **arguments)


def launch(name, at, start, end, tid=PID, **where):
    """Return a call of 2 us, and its kernel."""
    return [by := call("cudaLaunchKernel", at, at + 2, tid), work(name, start, end, by, **where)]


def profile(path, events, **header):
    """The profiler writes one category after another, and part of its header last."""
    events = sorted(events, key=lambda each: each.get("cat", ""))
    text = json.dumps({"schemaVersion": 1, "traceEvents": events, **header}, indent=1).encode()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path
