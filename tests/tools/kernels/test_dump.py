import json
import os

import numpy as np
import pyopencl as cl
import pytest
from support.opencl import READ_WRITE

from switchboard import ArgumentValueError, UnknownNameError
from switchboard.tools.kernels import DumpError, KernelToolError, dump, load, replay

pytestmark = pytest.mark.pyopencl

OUT_OF_ORDER = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE


def test_a_dump_has_the_launch_its_code_and_its_buffers(job, tmp_path):
    with dump(tmp_path, kernel="saxpy", nth=2) as tool:
        job.saxpy(), job.twice(), job.saxpy(), job.saxpy()
    (folder,) = tool.paths
    found = load(folder)
    assert os.listdir(tmp_path) == [f"launch-{found.index}"] and job.result() == 8
    assert (found.kernel, found.grid, found.block) == ("saxpy", (16, 1, 1), (16, 1, 1))
    assert (found["a"].value, found[1].name) == (np.float32(2), "x")
    ramp = np.arange(256, dtype=np.float32)
    for array, expected in [
        (found["x"].after, ramp), (found["y"].before, 4 * ramp), (found["y"].after, 6 * ramp),
        (np.load(folder / "memory-1.after.npy"), 6 * ramp),
    ]:  # fmt: skip
        np.testing.assert_array_equal(array, expected, strict=True)
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["options"].startswith("-DSIGN=1")
    assert manifest["device"]["name"] == job.device.name
    assert (folder / "source.cl").read_text().startswith(job.source)
    assert (folder / "code.bin").stat().st_size
    with pytest.raises(UnknownNameError, match="it has: a, x, y"):
        found["z"]


def test_aliases_offsets_local_memory_vectors_and_null_survive_a_replay(job, tmp_path):
    blend = job.kernels("""
        typedef struct { int at; float value; } pair;
        kernel void blend(global int *a, global int *b, global int *none, local int *scratch,
                        float2 v, pair p, float nan) {
            scratch[0] = get_global_id(0) + get_global_id(1) + get_work_dim();
            a[p.at] = scratch[0] + (none == 0) + v.y + isnan(nan);
            b[1] = b[0] + p.value;
        }""")["blend"]
    step = job.alignment
    whole = job.buffer(np.zeros(2 * step, np.int32))
    a, b = whole.get_sub_region(step, 2 * step), whole.get_sub_region(2 * step, step)
    pair = np.array((step // 4, 100), [("at", "i4"), ("value", "f4")])[()]
    scalars = cl.cltypes.make_float2(0, 20), pair, np.float32("nan")
    with dump(tmp_path) as tool:
        blend(
            job.queue, (1, 1), None, a, b, None, cl.LocalMemory(4), *scalars, global_offset=(3, 4)
        )
    found = load(tool.paths[0])
    assert (found["a"].offset, found["b"].offset) == (step, 2 * step)
    assert np.shares_memory(found["a"].after, found["b"].after)
    assert found["b"].after[:2].tolist() == [31, 131] and found["none"].after is None
    assert (found["v"].value.tolist(), found["p"].value) == ([0, 20], pair.tobytes())
    assert found["scratch"].value == 4 and replay(tool.paths[0], shared=64).matches


@pytest.mark.parametrize("properties", [0, OUT_OF_ORDER])
def test_a_launch_that_waits_for_a_user_event(make_job, tmp_path, properties):
    job = make_job(properties)
    gate = cl.UserEvent(job.context)
    with dump(tmp_path, nth=1) as tool:
        first = job.saxpy(wait_for=[gate])
        second = job.saxpy(wait_for=[first])
        assert tool.paths == []
        gate.set_status(cl.command_execution_status.COMPLETE)
        second.wait()
    assert (load(tool.paths[0])["y"].after[1], job.result()) == (2, 4)


def test_a_program_made_from_a_binary_and_a_buffer_that_the_host_may_not_read(job, tmp_path):
    binaries = job.built["twice"].program.binaries
    twice = cl.Program(job.context, [job.device], binaries).build().twice
    hidden = job.buffer(np.ones(8, np.float32), cl.mem_flags.HOST_NO_ACCESS)
    with dump(tmp_path, args={0: "f32[2,4]"}) as tool:
        twice(job.queue, (8,), None, hidden)
    assert load(tool.paths[0])[0].after.tolist() == [[2] * 4] * 2
    assert not (tool.paths[0] / "source.cl").exists() and replay(tool.paths[0]).matches


def test_shared_memory_replays_unless_it_holds_a_pointer(pocl, job, tmp_path):
    shared = cl.csvm_empty(job.context, 64, np.uint64)
    shared[:] = 0
    with dump(tmp_path) as tool:
        job.built["twice"](job.queue, (4,), None, cl.SVM(shared[2:]))
        job.queue.finish()
        shared[9] = shared.ctypes.data
        job.built["twice"](job.queue, (4,), None, cl.SVM(shared[2:]))
    assert load(tool.paths[0])[0].offset == 16 and replay(tool.paths[0]).matches
    with pytest.raises(DumpError, match="argument 0 holds a pointer, at its byte 56"):
        replay(tool.paths[1])


def test_an_image_is_said_to_be_beyond_a_replay(job, tmp_path):
    source = "kernel void paint(write_only image2d_t i) { write_imagef(i, (int2)(0), 1); }"
    format = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    image = cl.create_image(job.context, READ_WRITE, format, (4, 4))
    with dump(tmp_path) as tool:
        job.kernels(source)["paint"](job.queue, (1,), None, image)
    with pytest.raises(DumpError, match="argument 0 is image2d_t"):
        replay(tool.paths[0])


def test_the_limits_of_count_and_bytes(job, tmp_path, caplog):
    with dump(tmp_path / "count", max_count=2) as tool:
        job.twice(), job.twice()
        assert caplog.text == ""
        job.twice(), job.twice()
    assert len(tool.paths) == 2 and caplog.text.count("at the limit of 2 dumps") == 1
    too_small = dump(tmp_path / "too-small", max_bytes=1)
    with pytest.raises(KernelToolError, match="limit of 1 bytes: it needs") as caught, too_small:
        job.twice()
    size = int(str(caught.value).split()[-1])
    with dump(tmp_path / "fits", max_bytes=size + 1000) as tool:
        job.twice(), job.twice()
    files = [(tool.paths[0] / name).stat().st_size for name in ("code.bin", "source.cl")]
    assert len(tool.paths) == 1 and size == pytest.approx(2048 + sum(files), abs=100)
    assert sorted(os.listdir(tmp_path)) == ["count", "fits"]


def test_the_limit_of_bytes_is_exact(pocl, job, tmp_path):
    with dump(tmp_path / "first") as tool:
        job.twice()
    size = 2048 + sum((tool.paths[0] / name).stat().st_size for name in ("code.bin", "source.cl"))
    with dump(tmp_path / "fits", max_bytes=size):
        job.twice()
    with (
        pytest.raises(KernelToolError, match=f"limit of {size - 1} bytes: it needs {size}"),
        dump(tmp_path / "too-small", max_bytes=size - 1),
    ):
        job.twice()
    assert sorted(os.listdir(tmp_path)) == ["first", "fits"]


def test_a_dump_never_overwrites_and_the_program_goes_on(job, tmp_path):
    with dump(tmp_path) as tool:
        job.saxpy()
    taken = tmp_path / f"launch-{load(tool.paths[0]).index + 1}"
    taken.mkdir()
    with pytest.raises(KernelToolError, match="never overwritten"), dump(tmp_path):
        job.saxpy()
    assert job.result() == 4 and not os.listdir(taken)


def test_a_dump_that_cannot_be_finished_leaves_nothing(job, tmp_path, monkeypatch):
    def save(path, array):
        if "after" in path.name:
            raise OSError(28, "No space left on device")
        path.touch()

    monkeypatch.setattr(np, "save", save)
    with pytest.raises(KernelToolError, match="No space left"), dump(tmp_path):
        job.saxpy()
    assert os.listdir(tmp_path) == [] and job.result() == 2


def test_a_type_that_does_not_fit_loses_nothing(job, tmp_path, caplog):
    with dump(tmp_path, args={"y": "f64[512]", 7: "i8"}) as tool:
        job.twice()
    assert "f64[512] does not fit in the 1024 bytes" in caplog.text
    assert "no argument 7" in caplog.text
    assert load(tool.paths[0])["y"].after.shape == (256,)
    assert load(tool.paths[0], args={"y": "i16[4,8]"})["y"].after.shape == (4, 8)
    with pytest.raises(ArgumentValueError, match="does not fit"):
        load(tool.paths[0], args={0: "f64[512]"})


def test_a_launch_that_the_runtime_rejects_is_not_dumped(job, tmp_path):
    with (
        pytest.raises(KernelToolError, match="rejected it with status -54"),
        dump(tmp_path),
        pytest.raises(cl.LogicError, match="WORK_GROUP_SIZE"),
    ):
        job.built["twice"](job.queue, (3,), (2,), job.y)


def test_an_output_that_is_no_folder(write):
    with pytest.raises(ArgumentValueError, match="not a writable folder"):
        dump(write("text") / "dumps")
