"""spin explores every interleaving of the models, whole and with one step taken out."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

MODELS = Path(__file__).parent
LIMITS = "-DMEMLIM=8000", "-DVECTORSZ=4096"
ONE_READER = ["READERS=1", "EMITS=2", "WRITES=3"]
TWO_READERS = ["READERS=2", "EMITS=1", "WRITES=1"]
PATHS = {"membarrier": [], "fences": ["FENCED"]}
WAITS = ["AT_GATE", "FOR_READER", "FOR_PINS", "FOR_CALLS", "FOR_QUEUE", "FOR_DISPATCHES"]
STEPS = [
    *((path, f"WAIT_{wait}") for path in PATHS for wait in WAITS),
    *(("membarrier", step) for step in ["MEMBARRIER", "SECOND_LOOK", "COUNT_OF_WRITES"]),
    *(("fences", step) for step in ["READ_LOCK_FENCE", "ADMIT_FENCE", "PIN_FENCE", "WRITER_FENCE"]),
]


@pytest.fixture
def verify(tmp_path):
    assert shutil.which("spin"), "this needs spin (Debian: spin)"

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=1200)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def verify(model, *definitions, optimize="-O0", options=("-w25",)):
        run("spin", *(f"-D{each}" for each in definitions), "-a", MODELS / model)
        run("cc", optimize, "-w", "-DSAFETY", "-DCOLLAPSE", *LIMITS, "pan.c", "-o", "pan")
        return run("./pan", "-m100000", "-n", *options)

    return verify


def assert_proved(report):
    print(re.search(r"\d+ states, stored", report)[0])
    assert "errors: 0" in report and not re.search("not completed|too small", report), report


@pytest.mark.parametrize("size", [ONE_READER, TWO_READERS], ids=["one reader", "two readers"])
@pytest.mark.parametrize("path", PATHS)
def test_the_lock_and_reclamation_are_safe(verify, path, size):
    assert_proved(verify("lock.pml", *size, *PATHS[path], optimize="-O2"))


@pytest.mark.parametrize(("path", "step"), STEPS)
@pytest.mark.release
def test_they_are_not_with_a_step_taken_out(verify, path, step):
    size = "READERS=1", "EMITS=1", "WRITES=2"
    report = verify("lock.pml", *size, *PATHS[path], f"WITHOUT_{step}")
    assert re.search(r"assertion violated.*(freed|loaded|finalized)", report), report


@pytest.mark.parametrize("workers", [1, 2])
def test_delivery_never_sleeps_on_a_record(verify, workers):
    assert_proved(verify("wake.pml", f"WORKERS={workers}", optimize="-O2"))


@pytest.mark.parametrize("step", ["SLEEP_FENCE", "LAST_LOOK"])
@pytest.mark.release
def test_it_does_with_a_step_taken_out(verify, step):
    assert re.search("assertion violated.*delivered", verify("wake.pml", f"WITHOUT_{step}"))


@pytest.mark.release
def test_a_queue_gets_two_threads_with_a_step_taken_out(verify):
    report = verify("wake.pml", "WORKERS=2", "WITHOUT_LOOK_FOR_THREAD")
    assert re.search("assertion violated.*readers", report), report


@pytest.mark.parametrize("emits", [2, 4], ids=["with room", "overfull"])
def test_a_rewind_overwrites_and_drops_nothing(verify, emits):
    assert_proved(verify("rewind.pml", f"EMITS={emits}"))


@pytest.mark.parametrize("step", ["SKIPPED_LAP", "HELP"])
@pytest.mark.release
def test_it_drops_with_a_step_taken_out(verify, step):
    assert "assertion violated ((2*2)>4)" in verify("rewind.pml", f"WITHOUT_{step}")


def test_a_source_delivers_until_the_last_exit_and_no_longer(verify):
    assert_proved(verify("owed_exits.pml"))


@pytest.mark.parametrize("step", ["COUNTING_FIRST", "BARRIER"])
@pytest.mark.release
def test_it_does_not_with_a_step_taken_out(verify, step):
    assert re.search("assertion violated.*stopped", verify("owed_exits.pml", f"WITHOUT_{step}"))


# ---- Under C11's memory model. A thread may wait for ever there, so `-E` allows that.

C11_MODELS = ["c11_lock.pml", "c11_queue.pml", "c11_forks.pml"]
WEAKER = {
    "SEQ_CST": "ACQ_REL",
    "ACQUIRE": "RELAXED",
    "RELEASE": "RELAXED",
    "COMPILER_BARRIER": "0",
    "FENCE": "0",
    "fence()": "skip",
    "membarrier()": "fence()",
}


def weakenings():
    ordering = re.compile(rf"(?<![\w])(?<!define )({'|'.join(map(re.escape, WEAKER))})")
    for model in C11_MODELS:
        text = (MODELS / model).read_text()
        for found in ordering.finditer(text):
            line = text.count("\n", 0, found.start()) + 1
            weaker = text[: found.start()] + WEAKER[found[0]] + text[found.end() :]
            yield pytest.param(weaker, id=f"{model}:{line}:{found[0]}")


@pytest.mark.parametrize("model", C11_MODELS)
def test_the_handshakes_hold_under_c11(verify, model):
    assert_proved(verify(model, options=["-E"]))


@pytest.mark.parametrize("text", list(weakenings()))
@pytest.mark.release
def test_they_do_not_with_any_one_ordering_weakened(verify, tmp_path, text):
    shutil.copy(MODELS / "c11.pml", tmp_path)
    (tmp_path / "weaker.pml").write_text(text)
    assert "assertion violated" in verify(tmp_path / "weaker.pml", options=["-E"])
