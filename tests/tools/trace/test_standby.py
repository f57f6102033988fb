"""`trace --standby`, and `snapshot --next`."""

import json
import os
import signal

import pytest
from support import PATIENCE, wait_until
from traced_job import data_of

STEPS = """
    import itertools, nvtx, pathlib
    threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()
    if sys.argv[1:] and os.fork():
        os.wait()
    ready()
    for step in itertools.count():
        query.emit("between")
        with nvtx.annotate("step"), query.span(step):
            time.sleep(0.005)
        pathlib.Path("state.new").write_text(str(query.active))
        os.replace("state.new", "state")
"""


def is_active(cli, expected):
    """Wait until the program ends a step, from now on, and finds its callback in that state."""
    (path := cli.folder / "state").unlink(missing_ok=True)
    wait_until(lambda: path.exists() and path.read_text() == str(expected), PATIENCE)


@pytest.mark.slow_native
def test_nothing_is_enabled_until_it_is_asked_for_nor_afterwards(cli, traced):
    def next_steps():
        job.snapshot("--next", "500ms")
        steps[:] = [each for each in data_of(cli) if each != "between"]
        return steps

    steps = []
    with traced(STEPS, "--standby") as job:
        is_active(cli, False)
        assert "only during a `snapshot --next`" in job.snapshot()
        for stack in json.loads(cli("report", "--format=json", "now.json").out).get("stacks", ()):
            is_ours = any(frame["function"] == "_serve" for frame in stack["frames"])
            assert not is_ours or stack["threads"][0]["holds_gil"]
        seen = []
        for _ in range(2):
            wait_until(next_steps, PATIENCE)  # A busy machine may give the program no time in one.
            assert steps == [*range(steps[0], steps[-1] + 1)] and not set(steps) & set(seen)
            seen += steps
            is_active(cli, False)
        job.snapshot("--range", "step", "--next", "3")
        first = data_of(cli)[0]
        assert data_of(cli) == [first, first + 1, first + 2] and not job.calls()
        is_active(cli, False)
        assert "libtorch" not in job.end()


@pytest.mark.unemulated("aborts when the child of a threaded process starts a thread")
def test_a_forked_child_stands_by_too_and_the_commands_range_is_the_default(cli, traced):
    with traced(STEPS, "--standby", "--range", "step", "--ring", "1M", arguments=["fork"]) as job:
        job.snapshot("--next", "2")
        assert len(data_of(cli)) == 2 == len(cli.events("now.json", name="step", pid=job.pid))


def test_the_first_range_is_whole_however_slowly_recording_is_turned_on(cli, traced):
    slowly = """
    from switchboard.tools.trace._record.recording import Recording
    record = Recording._record
    Recording._record = lambda *arguments: (time.sleep(0.03), record(*arguments))
    """
    with traced(slowly + STEPS, "--standby", "--events", "nvtx", "--events", "db") as job:
        for _ in range(2):  # the first registers the handlers, and the second enables them
            job.snapshot("--range", "step", "--next", "2")
            assert len(data_of(cli)) == 2 == len(cli.events("now.json", name="step"))


@pytest.mark.slow_native
def test_recording_stops_when_the_asker_dies_and_only_one_asks_at_a_time(cli, traced):
    with traced(STEPS, "--standby") as job:
        asker = cli.start("snapshot", job.pid, "--next", "1h")
        is_active(cli, True)
        assert "another `snapshot --next`" in cli("snapshot", job.pid, "--next=1s", status=2).err
        asker.kill(), asker.communicate()
        is_active(cli, False)


@pytest.mark.slow_native
def test_a_process_that_cannot_answer_is_named(cli, traced):
    with traced(STEPS, "--standby") as job:
        os.kill(job.pid, signal.SIGSTOP)
        assert f"process {job.pid} did not answer" in job.snapshot("--next", "10ms")
