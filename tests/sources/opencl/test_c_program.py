"""A C library, loaded into Python, on the system's loader."""

import ctypes
import os
import subprocess

import pyopencl as cl
import pytest
from support import TESTS, wait_until

from switchboard import Site

pytestmark = pytest.mark.pyopencl


def test_its_operations_appear_beside_pyopencls_loader(c_program, listen):
    platforms = listen("opencl.runtime", "clGetPlatformIDs", site=Site.EXIT)
    cl.get_platforms()
    assert platforms()
    taken = listen("device", ["launch", "alloc", "copy", "sync"], site=Site.EXIT)
    builds = listen("opencl.runtime", "clBuildProgram", site=Site.EXIT)
    assert ctypes.CDLL(str(c_program)).run() == 0
    assert len(platforms()) == 1 and builds()[0].data.options == "-DUNUSED"
    failed, allocated, *launches, copy, sync = taken()
    assert (failed.result, failed.data.address) == (cl.status_code.INVALID_BUFFER_SIZE, 0)
    assert (allocated.result, allocated.data.bytes, copy.data.bytes) == (0, 32, 32)
    assert [(e.data.kernel, e.data.grid[0], e.data.block[0]) for e in launches] == [
        ("fill", 4, 2),
        ("fill", 1, 1),
        ("<invalid>", 0, 1),
        ("<native>", 1, 1),
    ]
    assert launches[2].result < 0 and sync.data.stream == launches[0].data.stream


def test_objects_go_after_those_that_depend_on_them(c_program, listen, tool):
    log, contexts = [], []

    def note(event):  # The runtime's threads may still be destroying an earlier test's objects.
        if event.name == "context_created":
            contexts.append(event.data.context)
        if event.data.context in contexts:
            log.append(event.name)

    tool.register("opencl.resource", "*", note)
    tool.register("opencl.runtime", "clFlush", lambda event: log.append("flush"), site=Site.EXIT)
    assert ctypes.CDLL(str(c_program)).run() == 0
    wait_until(lambda: "context_destroyed" in log)
    assert log[:9] == [
        *("context_created", "queue_created", "program_created", "program_built"),
        *("kernel_created", "buffer_created", "flush", "kernel_destroyed", "program_destroyed"),
    ]
    assert set(log[9:11]) == {"buffer_destroyed", "queue_destroyed"}
    assert log[11:] == ["context_destroyed"]


def test_a_child_without_python_passes_through_the_layer(c_program, tmp_path):
    program = tmp_path / "program"
    subprocess.run(
        ["cc", TESTS / "support/native/opencl_program.c", "-o", program, "-lOpenCL"], check=True
    )
    environment = {**os.environ, "LD_DEBUG": "files"}
    done = subprocess.run([program], env=environment, capture_output=True, text=True)
    assert done.returncode == 0
    assert f"calling init: {os.environ['OPENCL_LAYERS']}" in done.stderr
    assert "libpython" not in done.stderr
