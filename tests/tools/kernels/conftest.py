import numpy as np
import pytest
from support.cli import cli  # noqa: F401
from support.opencl import Device
from support.shared_board import board, listen, pocl, tool  # noqa: F401

import switchboard.tools.kernels  # noqa: F401  hooks OpenCL, before a test starts it

SOURCE = """
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i] * SIGN;
}
kernel void twice(global float *y) { y[get_global_id(0)] *= 2; }
"""


class Job(Device):
    source = SOURCE

    def __init__(self, properties=0):
        super().__init__(properties)
        self.built = self.kernels(SOURCE, "-DSIGN=1")
        self.x = self.buffer(np.arange(256, dtype=np.float32))
        self.y = self.buffer(np.zeros(256, np.float32))

    def saxpy(self, **options):
        arguments = np.float32(2), self.x, self.y
        return self.built["saxpy"](self.queue, (256,), (16,), *arguments, **options)

    def twice(self):
        return self.built["twice"](self.queue, (256,), None, self.y)

    def result(self):
        """Of the element whose x is 1."""
        return self.read(self.y)[1]


@pytest.fixture
def make_job(board):  # noqa: F811
    return Job


@pytest.fixture
def job(make_job):
    job = make_job()
    yield job
    job.queue.finish()  # or its kernels would run during the next test


@pytest.fixture
def write(tmp_path):
    def write(text, name="new.cl"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write
