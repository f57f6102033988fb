"""A recorded C++ zone, under the real `switchboard trace`, beside Tracy's and LTTng's."""

import platform
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile

import pytest

import switchboard

NATIVE = Path(__file__).parent / "native"
TRACY = Path(__file__).parents[1] / ".checks/tracy"
COUNT, ROUNDS, PROCESSES = 100_000, 15, 3

# Tracy listens on every interface and broadcasts, so it gets a network of its own, with nothing in
# it. LTTng also gets its own /run and /dev/shm, where it would meet the machine's session daemon.
ALONE = ["unshare", "--map-root-user", "--net", "--mount", "--pid", "--fork", "--kill-child"]
LTTNG_SESSION = """
mount -t tmpfs none /run && mount -t tmpfs none /dev/shm && {
    lttng-sessiond --daemonize --no-kernel --group root
    lttng create --snapshot --no-output && lttng enable-event --userspace 'bench:*' && lttng start
} >&2 && exec "$0"
"""


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    """Return the words that run each contestant, by its name."""
    folder = tmp_path_factory.mktemp("zones")

    def program(name, *flags):
        source, path = NATIVE / "zones.cpp", folder / name
        compiler = "c++", "-std=c++17", "-O2", "-pthread", f"-I{NATIVE}"
        subprocess.run([*compiler, source, "-o", path, *flags], check=True)
        return path

    tracy = program(
        "tracy",
        *("-DTRACY_ENABLE", f"-I{TRACY}/include/tracy", f"-L{TRACY}/lib", "-lTracyClient"),
        f"-Wl,-rpath,{TRACY}/lib,--allow-shlib-undefined",
    )
    ours = program("ours", f"-I{switchboard.get_include()}")
    trace = sys.executable, "-m", "switchboard", "trace"
    found = {
        "ring": [*trace, "--ring", "16M", "--", ours],
        "journal": [*trace, "--", ours],
        "Tracy": [*ALONE, tracy],
    }
    if shutil.which("lttng-sessiond"):
        lttng = program("lttng", "-DLTTNG", "-llttng-ust", "-ldl")
        found["LTTng-UST"] = [*ALONE, "sh", "-c", LTTNG_SESSION, lttng]
    if platform.machine() == "x86_64":
        found["two reads of the cycle counter"] = [program("floor", "-DFLOOR")]
    return found


def time_once(commands, threads):
    """Run each contestant in a new process, and return their median batches and what they said."""
    with ExitStack() as stack:
        logs = {name: stack.enter_context(TemporaryFile("w+")) for name in commands}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        running = {
            name: stack.enter_context(subprocess.Popen(words, stderr=logs[name], **pipes))
            for name, words in commands.items()
        }

        def batch(process):
            print(threads, COUNT, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        rounds = [list(map(batch, running.values())) for _ in range(ROUNDS)]
        for name, process in running.items():
            process.communicate()
            logs[name].seek(0)
        times = dict(zip(commands, map(median, zip(*rounds, strict=True)), strict=True))
        return times, {name: log.read() for name, log in logs.items()}


@pytest.mark.parametrize(("name", "threads"), [("1 thread", 0), ("2 threads", 2)])
def test_recorded_zone(compare, commands, name, threads):
    runs = [time_once(commands, threads) for _ in range(PROCESSES)]
    for _, said in runs:
        assert f" {COUNT * ROUNDS * max(threads, 1)} " in said["journal"], "zones were lost"
    for store in "ring", "journal":
        for peer in list(commands)[2:]:
            pairs = [(times[store], times[peer]) for times, _ in runs]
            compare(f"Zone into a {store}, {name}", peer, pairs)
