"""A real program's events have the types that are declared for them."""

import inspect
import types
import typing

import numpy as np
import pytest
from support.opencl import Device

from switchboard.sources import payloads as device
from switchboard.sources.opencl import payloads as opencl

pytestmark = pytest.mark.pyopencl


def fits(value, annotation):
    if isinstance(annotation, types.UnionType):
        return any(fits(value, each) for each in annotation.__args__)
    if typing.get_origin(annotation) is tuple:
        return type(value) is tuple and all(fits(each, annotation.__args__[0]) for each in value)
    return type(value) is annotation


def test_a_real_programs_events_have_those_types(board, listen):
    taken = [listen(domain) for domain in ("device", "opencl.runtime", "opencl.resource")]
    job = Device()
    (kernel,) = job.kernels("kernel void twice(global float *x) { x[0] *= 2; }").values()
    kernel(job.queue, (1,), None, buffer := job.buffer(np.ones(1, np.float32)))
    assert job.read(buffer) == [2] and board.collect()
    events = [event for each in taken for event in each()]
    assert {"launch", "completed", "clBuildProgram", "queue_created"} <= {e.name for e in events}
    for event in events:
        payload = (device if event.domain == "device" else opencl).type_of(event.domain, event.name)
        for name, annotation in inspect.get_annotations(payload).items():
            assert fits(getattr(event.data, name), annotation), (event, name)
