"""A recording leaves the job its disk, draws no signal, and counts what it has no room for."""

import json
import os
import re
import subprocess
import sys

import pytest
from support import PATIENCE, SANITIZERS, compile_library, run_python

from switchboard.tools.trace._errors import TraceError
from switchboard.tools.trace._formats import spill
from switchboard.tools.trace._journal.room import check_ring_fits

MIB = 1 << 20

HELPERS = """
import contextlib, glob, shutil
def emit(count, first=0):
    for number in range(first, first + count):
        query.emit(number)
def used():
    return shutil.disk_usage("disk").used
def fill(name="disk/filler"):
    with open(name, "ab", buffering=0) as file, contextlib.suppress(OSError):
        while True:
            file.write(bytes(1 << 16))
def in_child(work):
    if not (pid := os.fork()):
        work(), os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0
def scratch(pattern):
    return glob.glob(f"disk/**/{pattern}", recursive=True, include_hidden=True)
"""


@pytest.fixture
def on_small_disk(cli):
    """Traces a script with its recording and trace on a tmpfs of 32 MiB, at ./disk."""
    (cli.folder / "disk").mkdir()

    def trace(script, *options, status=0, output=True, **variables):
        program = cli.folder / cli.program(script)
        program.write_text(HELPERS + program.read_text())
        line = (
            'mount -t tmpfs -o size=32m tmpfs disk && "$@"; s=$?; cp disk/run.json . 2>&-; exit $s'
        )
        command = [sys.executable, "-m", "switchboard", "trace", "--events", "db", *options]
        command += ["-o", "disk/run.json"] if output else []
        settings = [f"{name}={value}" for name, value in variables.items()]
        done = subprocess.run(
            ["unshare", "-rm", "sh", "-c", line, "sh", "env", *settings, *command, program],
            cwd=cli.folder,
            env=cli.environment | {"TMPDIR": str(cli.folder / "disk")},
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done

    return trace


def kept_and_lost(table):
    kept = re.search(r"db +query +host +(\d+)", table)
    lost = re.search(r"Events lost\D*(\d+)", table)
    return tuple(int(found[1]) if found else 0 for found in (kept, lost))


def numbers(cli):
    return [event["args"]["data"] for event in cli.events(cat="db", ph="i")]


def test_all_processes_together_leave_room_for_a_checkpoint_and_for_the_trace(cli, on_small_disk):
    script = """
        for _ in range(3):
            in_child(lambda: emit(50_000))
        emit(50_000)
        print(used())
        open("disk/checkpoint", "wb").write(bytes(16 << 20))
    """
    done = on_small_disk(script)
    kept, lost = kept_and_lost(done.stderr)
    assert 2 * MIB < int(done.stdout) < 4 * MIB
    assert kept == len(numbers(cli)) > 40_000 and kept + lost == 200_000
    assert done.stderr.count("recording has stopped") == 1
    assert done.stderr.count("left the rest of its disk to the program. Make room") == 1
    assert "left the rest of its disk" in cli("report", "run.json").out


def test_the_bound_is_for_the_whole_run(on_small_disk):
    """The budget has a byte for each 512 KiB, so this one is two chunks short of 16 GiB."""
    script = """
        assert os.system("mount -o remount,size=1024g disk") == 0
        (journal,) = scratch("*.journal")
        with open(os.path.join(os.path.dirname(journal), "budget"), "wb") as budget:
            budget.write(bytes(32766))
        emit(1)
        in_child(lambda: emit(40_000))
    """
    table = on_small_disk(script).stderr
    kept, lost = kept_and_lost(table)
    assert 5000 < kept < 2**14 and kept + lost == 40_001
    assert "reached its bound of 16 GiB. Keep the newest events with --ring" in table


def test_it_takes_no_more_once_the_job_has_used_the_room(on_small_disk):
    script = """
        emit(10)
        open("disk/checkpoint", "wb").write(bytes(24 << 20))
        before = used()
        emit(100_000)
        print(used() - before)
    """
    done = on_small_disk(script)
    assert int(done.stdout) < MIB // 2  # which is one chunk. The samples of stacks take a little.
    assert sum(kept_and_lost(done.stderr)) == 100_010


def test_a_call_whose_exit_was_lost_is_not_shown_as_unfinished(cli, on_small_disk):
    on_small_disk("with query.span('ended'):\n    emit(100_000), [query.emit() for _ in range(99)]")
    assert cli.events(cat="db", ph="i") and not cli.events(cat="db", ph="X")


def test_the_table_and_status_survive_a_disk_that_the_job_leaves_full(on_small_disk):
    script = """
        assert os.system("mount -o remount,size=256m disk") == 0
        emit(250_000)
        fill()
        emit(50_000)
        sys.exit(7)
    """
    kept, lost = kept_and_lost(on_small_disk(script, status=7, output=False).stderr)
    assert kept >= 250_000 and lost > 0 and kept + lost == 300_000


def test_a_process_that_cannot_make_its_file_counts_its_losses(on_small_disk):
    script = """
        fill()
        in_child(lambda: emit(50))
        if not os.fork():
            emit(20_000), sys.exit()
        os.wait()
        os.remove("disk/filler")
    """
    table = on_small_disk(script).stderr
    assert kept_and_lost(table) == (0, 20_050) and "disk was full" in table


def test_short_lived_processes_take_little_of_their_rings(cli, on_small_disk):
    script = """
        for number in range(30):
            in_child(lambda: query.emit(number))
        print(used())
    """
    assert int(on_small_disk(script, "--ring", "8M").stdout) < 4 * MIB
    assert sorted(numbers(cli)) == list(range(30))


@pytest.mark.parametrize("before", [1, 20_000])
def test_a_ring_that_cannot_grow_goes_on_as_a_smaller_one(cli, on_small_disk, before):
    script = f"""
        with query.span("outer"):
            emit({before})
            fill()
            emit(100_000 - {before}, {before})
        os.remove("disk/filler")
    """
    table = on_small_disk(script, "--ring", "8M").stderr
    kept = numbers(cli)
    assert len(kept) >= max(before - 1000, 100) and kept == [*range(100_000 - len(kept), 100_000)]
    assert len(cli.events(cat="db", ph="X")) == 1 and kept_and_lost(table)[1] == 0
    assert re.search(r"whose ring stayed at [\d.]+ [KM]iB because the recording left", table)


def test_a_ring_grows_again_once_there_is_room(cli, on_small_disk):
    script = """
        emit(1), fill(), emit(5000), os.remove("disk/filler"), time.sleep(0.2), emit(30_000)
    """
    table = on_small_disk(script, "--ring", "8M").stderr
    assert len(numbers(cli)) >= 30_000 and "stayed at" not in table


def test_the_check_of_a_ring_agrees_with_how_far_it_can_grow(on_small_disk):
    script = """
        from switchboard.tools.trace._journal.room import check_ring_fits
        check_ring_fits("disk", 11 << 20)
        try:
            check_ring_fits("disk", 13 << 20)
        except switchboard.SwitchboardError as error:
            print(error)
        emit(400_000)
    """
    done = on_small_disk(script, "--ring", "11M", output=False)
    assert "a ring of 13.0 MiB does not fit in disk" in done.stdout
    assert "overwritten" in done.stderr and "stayed at" not in done.stderr


def test_a_ring_past_the_limit_on_a_files_size_does_not_fit(tmp_path):
    script = """
        import resource, sys, pytest
        from switchboard.tools.trace._journal.room import check_ring_fits
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))
        check_ring_fits(sys.argv[1], 2 << 20)
        with pytest.raises(OSError, match="is 2.0 MiB.*ulimit -f"):
            check_ring_fits(sys.argv[1], 3 << 20)
    """
    run_python(script, tmp_path)
    with pytest.raises(TraceError, match="does not fit"):
        check_ring_fits(str(tmp_path), 1 << 60)


@pytest.mark.parametrize("options", [(), ("--ring", "8M")])
@pytest.mark.parametrize("limit", [0, 1 << 20])
def test_a_limit_on_file_size_draws_no_signal(cli, options, limit):
    """The signal is fatal, as in a native program, and stderr is a file that is past the limit."""
    script = f"""
        import resource
        with open("log", "wb") as log:
            log.write(bytes(1 << 20)), log.flush(), os.dup2(log.fileno(), 2)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))
        for number in range(50_000):
            query.emit(number)
        assert not signal.pthread_sigmask(signal.SIG_BLOCK, []) and not signal.sigpending()
        assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_DFL
        os._exit(0)
    """
    table = cli.trace(script, "--events", "db", *options).err
    assert "limit on a file's size. Raise `ulimit -f`" in table
    if options and limit:
        assert numbers(cli)[-1] == 49_999
    else:
        assert sum(kept_and_lost(table)) == 50_000


@pytest.fixture(scope="module")
def preload(tmp_path_factory):
    library = compile_library("copy_on_write.c", tmp_path_factory.mktemp("cow") / "cow.so")
    return " ".join(filter(None, [os.environ.get("LD_PRELOAD"), str(library)]))


@pytest.mark.slow_native
@pytest.mark.parametrize("options", [(), ("--ring", "8M")])
@pytest.mark.parametrize("kind", ["", "COPY_ON_WRITE UNSEEN_QUOTA", "OLD_KERNEL UNSEEN_QUOTA"])
def test_a_file_system_that_reserves_nothing_draws_no_signal(
    cli, on_small_disk, preload, options, kind
):
    script = """
        import ctypes
        emit(10)
        with open(*scratch("*.journal"), "r+b") as journal:  # its unused pages need room again
            start, size = map(ctypes.c_long, (65536 + 4096, 1 << 20))
            assert ctypes.CDLL(None).fallocate(journal.fileno(), 3, start, size) == 0
        fill(), time.sleep(0.2)
        emit(20_000, 10)
        os.remove("disk/filler"), time.sleep(0.2)
        emit(1, 20_010)
    """
    variables = dict.fromkeys(kind.split(), 1)
    if SANITIZERS:  # whose library expects to come first
        variables["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    table = on_small_disk(script, *options, LD_PRELOAD=preload, **variables).stderr
    assert numbers(cli) == [*range(10), 20_010]
    assert kept_and_lost(table) == (11, 20_000) and "disk was full" in table


RECORDER = """
    import os, resource, sys, threading, switchboard
    from switchboard._native.tools.trace import recorder
    board = switchboard.default()
    query = board.add_domain("db", ["query"])["query"]
    def new_recorder():
        return recorder.Recorder(board, os.fsencode(sys.argv[1]), False, 0)
    def listen(state):
        tool = board.subscriber("recorder")
        tool.register("db", "query", switchboard.CHandler(recorder.ON_EVENT, state))
        return tool
    listen(new_recorder()).close()
"""


def test_losses_are_counted_with_no_descriptor_for_the_first_file(tmp_path):
    script = """
    import json
    from switchboard.tools.trace._journal.chunks import tallied_losses
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    state = new_recorder()
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    tool = listen(state)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    for _ in range(5000):
        query.emit()
    tool.close()
    del state
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    print(json.dumps(tallied_losses(sys.argv[1])))
    """
    lost, (gap,) = json.loads(run_python(RECORDER + script, tmp_path).stdout)
    assert lost == 5000 and "no file descriptor left" in gap


@pytest.mark.slow_native
def test_a_recording_that_ends_frees_the_writers_of_threads_that_go_on(tmp_path):
    script = """
    from concurrent.futures import ThreadPoolExecutor
    from support import resident_bytes
    def record_with(pool, times, barrier=threading.Barrier(8)):
        for _ in range(times):
            tool = listen(new_recorder())
            list(pool.map(lambda _: (query.emit(), barrier.wait()), range(8)))
            tool.close()
            for each in os.scandir(sys.argv[1]):
                os.remove(each)
        return resident_bytes()
    with ThreadPoolExecutor(8) as pool:
        before = record_with(pool, 20)
        assert record_with(pool, 200) - before < 4 << 20
    """
    run_python(RECORDER + script, tmp_path)


def test_the_spill_goes_on_in_memory_up_to_a_limit(tmp_path, monkeypatch):
    store = spill.Spill(str(tmp_path / "gone"))
    place, buffer = store.put(b"columns"), bytearray(9)
    store.get_into(place, buffer)
    assert store.get(place) == b"columns" and buffer == b"columns\0\0"
    monkeypatch.setattr(spill, "MAX_IN_MEMORY", MIB)
    with pytest.raises(TraceError, match=r"No such file.*over 1.0 MiB of memory"):
        store.put(os.urandom(MIB))
