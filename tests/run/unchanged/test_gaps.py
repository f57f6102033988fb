"""What could not be recorded is said."""

import json

import pytest
from support import run_python
from support.nvidia import build_stand_in


@pytest.mark.parametrize("forked", [False, True])
def test_events_without_a_descriptor_are_counted_and_later_ones_are_kept(cli, forked):
    script = f"""
        import contextlib, resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        held = []
        with contextlib.suppress(OSError):
            while True:
                held.append(os.dup(0))
        if {forked} and os.fork():
            sys.exit(os.wait()[1])
        for _ in range(10):
            query.emit()
        os.close(held.pop())
        query.emit()
    """
    assert "could not be written: 10" in cli.trace(script, "--events", "db").err
    assert len(cli.events(ph="i")) == 1


def test_a_held_cupti_is_named_even_when_other_events_are_recorded(cli, tmp_path_factory):
    stand_in = build_stand_in(tmp_path_factory.mktemp("cupti"))
    (cli.folder / "cupy.py").write_text(
        "import sys, support.nvidia\n"
        "(cupti := support.nvidia.StandIn(sys.argv[1])).subscribe_as('Nsight')\n"
        "cupti.launch()"
    )
    done = cli.trace("import cupy, nvtx; nvtx.mark('heard')", arguments=[stand_in])
    for text in done.err, cli("report", "run.json").out:
        assert (
            "heard" in text and "Not recorded: cuda: CUPTI has one subscriber, and Nsight" in text
        )


def test_a_source_that_the_program_detaches_is_named(cli):
    script = "import nvtx; nvtx.mark('heard'); switchboard.default().finalize()"
    assert "Not recorded: what happened while the board was finalized" in cli.trace(script).err


@pytest.mark.slow_native
@pytest.mark.parametrize(
    ("first", "gap"),
    [("pass", "already initialized"), ("switchboard.default().attach('opencl')", "no profiling")],
)
@pytest.mark.pyopencl
def test_record_says_what_an_opencl_that_had_started_hides(tmp_path, first, gap):
    script = f"""
        import sys, switchboard, pyopencl as cl
        from switchboard.tools.trace import record
        {first}
        queue = cl.CommandQueue(cl.create_some_context(interactive=False))
        with record(sys.argv[1]):
            cl.enqueue_copy(queue, cl.Buffer(queue.context, 1, 4), b"four")
    """
    assert gap in run_python(script, tmp_path / "run.json").stderr
    assert (
        gap in json.loads((tmp_path / "run.json").read_text())["traceEvents"][0]["args"]["gaps"][0]
    )


def test_record_is_silent_about_runtimes_that_the_program_does_not_use(tmp_path):
    script = "import sys, switchboard.tools.trace as t\nwith t.record(sys.argv[1]): pass"
    assert run_python(script, tmp_path / "run.json").stderr == ""


@pytest.mark.slow_native
@pytest.mark.parametrize(
    ("domain", "name"),
    [("db2", "switchboard_format"), ("switchboard", "never freed"), ("device", "completed")],
)
def test_a_programs_event_may_have_the_name_of_one_of_ours(cli, domain, name):
    script = f"switchboard.default().add_domain({domain!r}, [{name!r}])[0].emit()"
    cli.trace(script, "--events", domain)
    assert [(row["domain"], row["name"]) for row in cli.rows("run.json")] == [(domain, name)]
