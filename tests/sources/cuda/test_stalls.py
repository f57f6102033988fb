"""What is known of a device's work while its program hangs, and after it is killed."""

import json
import os
import re
import signal

import pytest
from support import wait_until
from support.stuck import alarms_of

PROGRAM = """
    from support.cuda import Program, ctypes, ptx
    ctypes.CDLL(sys.argv[1])
    app = Program()
    def kernel(name): return app.compile(ptx(2, name), name)
    early, spin, behind = map(kernel, ["early", "spin", "behind"])
    for _ in range(600):
        app.scale(early, 0, 1)
    app.scale(spin, 0, 1)
    app.scale(behind, 0, 1), app.scale(behind, 0, 1, side := app.stream())
    app.status("cuStreamQuery", None), app.status("cuStreamQuery", side)  # The stand-in runs now.
    def end(): sys.stdin.read(), setattr(app.counter("ends_spinning"), "value", 1)
    threading.Thread(target=end).start()
    print(os.getpid(), flush=True)
    def alarm():  # again and again, since the first may come before the stall is noticed
        while True:
            with query.span(): time.sleep(2)
    threading.Thread(target=alarm, daemon=True).start()
    app.call("cuCtxSynchronize")
"""
STUCK = r"device of process \d+ has not finished is spin \(.*cuda.py:\d+\)"


def kernels_in(cli, path):
    names = [event["name"] for event in cli.events(path, cat="device.completed")]
    return {name: names.count(name) for name in ("early", "spin", "behind")}


@pytest.mark.slow
def test_a_snapshot_names_the_stuck_kernel_and_has_all_that_had_finished(cli, library):
    def is_named():
        return re.search(STUCK, cli("snapshot", pid, "-o", "now.json").out)

    with alarms_of(cli, "--stacks", "-o", "run.json", cli.program(PROGRAM), library()) as alarms:
        pid = int(alarms.command.stdout.readline())
        wait_until(is_named, 100)
        assert kernels_in(cli, "now.json") == {"early": 600, "spin": 0, "behind": 1}
        assert is_named()  # CUPTI shows it only once.
        alarms.finish()
    assert "lost at least 2 of its records" in alarms.said


@pytest.mark.slow
def test_stuck_names_the_kernel(cli, library):
    options = "--stacks", "--stuck", "1500ms", "-o", "hang.json"
    with alarms_of(cli, *options, "--events=+db", cli.program(PROGRAM), library()) as alarms:
        (path,) = alarms.next_snapshot(rf"stuck\? .*{STUCK}")
        alarms.finish()
    assert "has not finished is spin" in cli("report", path).out


@pytest.mark.slow
def test_after_a_kill_only_the_last_buffer_is_missing_and_its_launches_are_counted(cli, library):
    """Nobody has asked, so no flush was forced."""
    (scratch := cli.folder / "scratch").mkdir()
    cli.environment["TMPDIR"] = str(scratch)
    with alarms_of(cli, "-o", "run.json", cli.program(PROGRAM), library()) as alarms:
        pid = int(alarms.command.stdout.readline())
        for _ in range(3):  # Each round of the flusher makes the file again.
            wait_until(lambda: any(scratch.rglob("*.stall")), 100)
            next(scratch.rglob("*.stall")).unlink()
        os.kill(pid, signal.SIGKILL)
        alarms.command.wait()
    finished = kernels_in(cli, "run.json")["early"]
    gaps = json.loads(cli("report", "--format=json", "run.json").out)["gaps"]
    assert 300 < finished < 600
    assert any(f"not known to have finished: {603 - finished}, of" in gap for gap in gaps)


def test_finished_work_comes_unasked_and_a_long_kernel_keeps_its_time(run):
    run("""
        from support import wait_until
        taken, questions, seen = listen("device", "completed"), listen("device.stall", "*"), []
        app.scale(app.load(two), 0, 1), app.call("cuCtxSynchronize")
        wait_until(taken)
        app.scale(app.compile(ptx(2, "spin"), "spin"), 0, 1)
        wait_until(lambda: seen.extend(questions()) or seen)
        assert {event.name for event in seen} == {"question"} and seen[0].data.stalled_ns >= 1e9
        cupti["ends_spinning"] = 1
        assert board.collect() and [event.data.kernel for event in taken()] == ["spin"]
        assert cupti["forced_flushes"] == 0
    """)


@pytest.mark.slow
def test_each_streams_oldest_work_is_shown_until_it_may_have_finished(run):
    run("""
        from support import wait_until
        from switchboard._native.tools.trace.stalls import handler_for
        from switchboard.tools.trace._record.stalls import reveal_stalls
        listen("device", "completed")
        seen, side, spin = [], app.stream(), app.compile(ptx(2, "spin"), "spin")
        board.register("device.stall", "unfinished", seen.append)
        board.register("device.stall", "question", switchboard.CHandler(*handler_for(b".", False)))
        later, first = app.load(two), threading.Event()
        def launch_later():
            with app.current():
                app.scale(later, 0, 1), first.set(), second.wait(), app.scale(later, 0, 1, side)
        second, other = threading.Event(), threading.Thread(target=launch_later)
        other.start(), first.wait(), app.scale(spin, 0, 1, side), second.set(), other.join()
        wait_until(lambda: reveal_stalls(".") or len(seen) == 2, 100)
        assert [event.data.kernel for event in seen] == ["scale(float*, int)", "spin"]
        cupti["ends_spinning"] = 1
        app.call("cuCtxSynchronize")
        wait_until(lambda: len(seen) == 4)
        assert [event.site for event in seen] == [Site.ENTER] * 2 + [Site.EXIT] * 2
    """)
