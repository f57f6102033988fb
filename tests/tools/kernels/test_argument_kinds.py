"""What an argument is comes from the runtime and from its value, and never crashes a replay."""

import numpy as np
import pyopencl as cl
import pytest

from switchboard.tools.kernels import DumpError, dump, load, replace, replay

pytestmark = [pytest.mark.pyopencl, pytest.mark.slow]

GATHER = """
typedef struct {attributes} {{ {first} pad; global int *values; }} Job;
kernel void gather(global int *x, Job job) {{ x[get_global_id(0)] = job.values[get_global_id(0)]; }}
"""


def launch(job, folder, source, *arguments):
    (kernel,) = job.kernels(source).values()
    with dump(folder) as tool:
        kernel(job.queue, (4,), None, job.y, *arguments)
    return tool.paths[0]


@pytest.mark.parametrize("name", ["image_width_t", "pipeline_depth", "queue_type", "sampler_tag"])
def test_a_typedef_that_begins_like_an_opaque_type_is_a_value(job, tmp_path, name):
    source = f"typedef int {name}; kernel void fill(global int *x, {name} n) {{ *x = n; }}"
    folder = launch(job, tmp_path, source, np.int32(9))
    assert load(folder)["n"].kind == "value" and replay(folder).matches


def test_a_value_that_is_a_sampler_is_refused(job, tmp_path, pocl):
    source = "kernel void idle(global int *x, ulong way) {}"  # PoCL crashes on a typedef of one
    sampler = cl.Sampler(job.context, False, cl.addressing_mode.NONE, cl.filter_mode.NEAREST)
    with pytest.raises(DumpError, match="argument 1"):
        replay(launch(job, tmp_path, source, np.uint64(sampler.int_ptr)))


@pytest.mark.parametrize("packed", [False, True])
def test_shared_memory_that_a_structure_points_to_is_replayed(job, tmp_path, pocl, packed):
    values = cl.fsvm_empty(job.context, 8, np.int32)
    values[:] = range(8)
    first, width = ("char", 1) if packed else ("long", 8)
    source = GATHER.format(attributes="__attribute__((packed))" * packed, first=first)
    structure = bytes(width) + values[2:].ctypes.data.to_bytes(8, "little")
    folder = launch(job, tmp_path, source, structure)
    values[:] = -1
    assert list(load(folder)["x"].after[:4]) == [2, 3, 4, 5] and replay(folder).matches


def test_a_host_address_in_a_structure_is_refused_by_name(job, tmp_path, pocl):
    values = np.arange(1 << 20, dtype=np.int32)
    source = GATHER.format(attributes="", first="long")
    folder = launch(job, tmp_path, source, np.array([0, values.ctypes.data], np.uint64))
    with pytest.raises(DumpError, match=r"argument 1.*address in the host's memory"):
        replay(folder)


def test_the_command_outlives_a_kernel_that_crashes(job, tmp_path, write, cli, pocl):
    folder = launch(job, tmp_path, "kernel void put(global int *x) { *x = 1; }")
    wild = write("kernel void put(global int *x) { x[1L << 45] = 1; }")
    told = cli("replay", folder, "--with", wild, status=2).err
    assert "SIGSEGV" in told and "outside the dump's memory" in told and "Traceback" not in told


@pytest.mark.filterwarnings("ignore:Pre-build attribute access")
@pytest.mark.parametrize("through_a_library", [False, True])
def test_replace_uses_the_options_of_the_unit_that_has_the_kernel(
    job, write, pocl, through_a_library
):
    def unit(source, by):
        return cl.Program(job.context, source).compile([f"-DBY={by}"])

    units = [
        unit("float other(float x) { return BY * x; }", 100),
        unit("kernel void apply(global float *y) { y[get_global_id(0)] -= BY; }", 5),
    ]
    if through_a_library:
        units = [cl.link_program(job.context, units, ["-create-library"])]
    apply = cl.link_program(job.context, units).apply
    with replace({"apply": write("kernel void apply(global float *y) { y[1] += BY; }")}):
        apply(job.queue, (1,), None, job.y)
    assert job.result() == 5
