import gc

import pyopencl as cl
import pytest
from support import wait_until

from switchboard import ArgumentValueError
from switchboard.sources.opencl import _programs
from switchboard.tools.kernels import KernelToolError, NoMatchError, dump, load, replace

pytestmark = [pytest.mark.pyopencl, pytest.mark.slow]

PARAMETERS = "float a, global const float *x, global float *y"
SAXPY = f"kernel void saxpy({PARAMETERS}) {{ y[get_global_id(0)] += 100 * a * SIGN; }}"
TWICE = "kernel void twice(global float *y) { y[get_global_id(0)] *= 3; }"


def test_only_the_matched_launches_change_and_several_replacements_work_at_once(job, write):
    files = {"sax*": write(SAXPY), "twice": write(TWICE, "twice.cl")}
    with replace(files, nth=2) as tool:
        results = [(step(), job.result())[1] for step in [job.saxpy, job.twice] * 3]
    job.saxpy()
    assert (results, job.result(), tool.count) == ([2, 4, 204, 612, 614, 1228], 1230, 2)


def test_a_binary(job, write):
    (binary,) = job.kernels(TWICE)["twice"].program.binaries
    job.saxpy()
    with replace({"twice": write(binary, "twice.bin")}):
        job.twice()
    assert job.result() == 6


def test_it_is_loaded_once_for_each_context_and_goes_with_the_original(
    make_job, write, monkeypatch, listen
):
    builds, create = [], _programs._create
    monkeypatch.setattr(_programs, "_create", lambda *args: builds.append(args[3]) or create(*args))
    first, second = make_job(), make_job()
    ended, context = listen("device", "context_destroyed"), first.context.int_ptr
    with replace({"twice": write(TWICE)}) as tool:
        assert builds == []
        for job in (first, second, first, second):
            job.twice().wait()
        assert [code.source for code in builds].count(TWICE.encode()) == len(tool._loaded) == 2
        first.queue.finish()
        del first
        gc.collect()
        assert len(tool._loaded) == 1
        wait_until(lambda: context in [event.data.context for event in ended()])
    assert tool._loaded == {}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (TWICE, "it has no kernel 'saxpy'; it has: twice"),
        (
            SAXPY.replace("100", "hundred"),
            r":1:\d+: .*use of undeclared identifier 'hundred'",
        ),
        (SAXPY.replace("float a", "int n, float a"), "it has 4, and the original 3"),
        (SAXPY.replace("float a", "int a"), "parameter 0 is of int, and the original's of float"),
        (SAXPY.replace("const float *x", "int *x"), "parameter 1 is of int"),
        (SAXPY.replace("global const float *x", "long x"), "parameter 1 is a value"),
        (SAXPY.replace("global const", "local"), "parameter 1 is a local"),
        ("__attribute__((reqd_work_group_size(4, 1, 1)))" + SAXPY, "rejected the launch"),
    ],
)
def test_a_replacement_that_cannot_run_fails_the_launch_with_the_cause(job, write, source, cause):
    with pytest.raises(KernelToolError, match=cause), replace({"saxpy": write(source)}):
        with pytest.raises(cl.Error):
            job.saxpy()
        job.saxpy()
    assert job.result() == 0


def test_each_replacement_must_match(job, write):
    files = {"saxpy": write(SAXPY), "twise": write(TWICE, "twice.cl")}
    with pytest.raises(NoMatchError, match=r"matched 'twise'[\s\S]*twice: index"), replace(files):
        job.saxpy(), job.twice()


def test_a_dump_beside_it_has_the_new_outputs(job, write, tmp_path):
    with replace({"saxpy": write(SAXPY)}), dump(tmp_path / "dumps") as tool:
        job.saxpy()
    assert load(tool.paths[0])["y"].after[0] == 200


def test_a_bad_file_is_refused_before_the_program_runs(write, tmp_path):
    for files, message in [
        ({}, "saxpy=faster.cl"),
        ({"saxpy": tmp_path / "absent.cl"}, "No such file"),
        ({"saxpy": write("")}, "empty"),
    ]:
        with pytest.raises(ArgumentValueError, match=message):
            replace(files)
