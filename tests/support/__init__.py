"""These helpers compile native code, run a scenario in its own process, and wait for threads."""

import ctypes
import gc
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import textwrap
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import switchboard
from switchboard import CHandler

TESTS = Path(__file__).parents[1]
ROOT = TESTS.parent
# What the package was built with, as -fsanitize takes it.
SANITIZERS = os.environ.get("SWITCHBOARD_SANITIZE", "")
SLOWDOWN = 5 if SANITIZERS else 1
# Seconds after which a wait counts as a hang. A busy machine must never need as many.
PATIENCE = 240
# An event's time comes from the cycle counter, so it may be this far off `time.monotonic_ns()`.
CLOCK_ERROR_NS = 1000
FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))


def compile_program(source, output, *flags):
    source = TESTS / "support/native" / source
    compiler = ["c++", "-std=c++11"] if source.suffix == ".cpp" else ["cc", "-std=c11"]
    if not shutil.which(compiler[0]):
        import pytest  # not above: it would be most of the time that a scenario takes

        pytest.skip(f"needs {compiler[0]}")
    strict = ["-Wall", "-Wextra", "-Werror", "-O1", "-pthread"]
    include = f"-I{switchboard.get_include()}"
    subprocess.run([*compiler, *strict, include, source, "-o", output, *flags], check=True)
    return output


def compile_library(source, output, *flags):
    return compile_program(source, output, "-shared", "-fPIC", *flags)


def check_cpp(lines, *flags):
    """Compile lines of static assertions."""
    command = ["c++", "-std=c++17", "-fsyntax-only", f"-I{switchboard.get_include()}", *flags]
    done = subprocess.run(
        [*command, "-xc++", "-"], input="\n".join(lines), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[:4000]


def same_offsets(c_name, layout):
    for name, ctype in layout._fields_:
        place = f"offsetof({c_name}, {name}) == {getattr(layout, name).offset}"
        yield f"static_assert({place} && sizeof({c_name}::{name}) == {ctypes.sizeof(ctype)});"


def run_python(script, *arguments, status=0, timeout=PATIENCE, **variables):
    """Run a script that may import this module. A hang fails by the timeout."""
    hooks = "OPENCL_LAYERS", "NVTX_INJECTION64_PATH"
    inherited = {name: value for name, value in os.environ.items() if name not in hooks}
    path = os.pathsep.join(filter(None, [str(TESTS), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-c", textwrap.dedent(script), *map(str, arguments)],
        env={**inherited, "PYTHONPATH": path, **variables},
        capture_output=True,
        text=True,
        timeout=timeout * SLOWDOWN,
    )
    assert status in (None, done.returncode), done.stdout + done.stderr
    return done


def other_than_drops(stderr):
    """Return its lines, without the warnings that a producer which outruns its queue may cause."""
    return [
        line for line in stderr.splitlines() if not re.search("events? w(as|ere) dropped", line)
    ]


def wait_until(condition, seconds=PATIENCE / 4):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.001)


def collect_until(condition):
    """Collect garbage until it holds, since a thread of ours may keep an object for a moment."""
    wait_until(lambda: condition() or (gc.collect(), condition())[1])


def assert_flat(size_after, warm_up, rounds, limit):
    """Assert that `size_after(rounds)` grows by less than `limit`, in one of three attempts.

    A leak grows in each of them. An allocator's caches, or another thread, may spoil one.
    """
    sizes = [size_after(warm_up)]
    for _ in range(3):
        sizes.append(size_after(rounds))
        if sizes[-1] - sizes[-2] < limit:
            return
    raise AssertionError(f"it keeps growing: {sizes}")


def resident_bytes():
    """Return the resident memory, or what is allocated if a sanitizer holds on to the rest."""
    if SANITIZERS:
        allocated = getattr(ctypes.CDLL(None), "__sanitizer_get_current_allocated_bytes")
        allocated.restype = ctypes.c_size_t
        return allocated()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def in_threads(*functions):
    threads = [threading.Thread(target=function) for function in functions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


@contextmanager
def delivery_held(board, subscriber=None):
    """Keep a handler of the subscriber, or of the board, running, so that its events pile up."""
    entered, released, process = threading.Event(), threading.Event(), os.getpid()

    def hold(event):
        entered.set()
        released.wait(PATIENCE)

    callback = board.add_domain("hold", ["hold"])["hold"]
    (subscriber or board).register("hold", "hold", hold, queued=True, once=True)
    callback.emit()
    assert entered.wait(PATIENCE)
    try:
        yield
    finally:
        if os.getpid() == process:  # a forked child may have inherited the event's lock, held
            released.set()


class Gate(ctypes.Structure):
    """This is the state of the handler `wait_at_gate`."""

    _fields_ = [(name, ctypes.c_long) for name in ("entered", "open", "left")]


class Span(ctypes.Structure):
    _fields_ = [("opaque", ctypes.c_uint64 * 32)]


class Native:
    """This wraps native/emitter.c. Calls through `lib` release the GIL, and `held` keeps it."""

    def __init__(self, path):
        self.path = path
        self.lib = ctypes.CDLL(str(path))
        self.held = ctypes.PyDLL(str(path))
        assert self.held.load()
        self.held.find.restype = self.held.board_of.restype = ctypes.c_void_p
        self.lib.start_emitters.restype = ctypes.c_void_p
        self.lib.join_emitters.restype = self.held.join_emitters.restype = ctypes.c_long

    def board(self, board):
        return ctypes.c_void_p(self.held.board_of(ctypes.py_object(board)))

    def find(self, board, domain, name):
        found = self.held.find(self.board(board), domain.encode(), name.encode())
        assert found
        return ctypes.c_void_p(found)

    def counting(self, counter):
        return CHandler(self.lib.count, counter)

    def emit(self, callback, data=None):
        assert self.lib.emit(callback, _pointer(data)) == 0

    def enter(self, callback, data=None):
        span = Span()
        assert self.lib.enter(callback, _pointer(data), ctypes.byref(span)) == 0
        return span

    def exit(self, span, result=None):
        assert self.lib.leave(ctypes.byref(span), _pointer(result)) == 0

    def start(self, callback, threads=1, count=-1, spans=False):
        """Start native threads that each emit `count` times, or until `join` if that is -1."""
        return ctypes.c_void_p(
            self.lib.start_emitters(callback, threads, ctypes.c_long(count), spans)
        )

    def join(self, emitters):
        """Stop the threads, and return the number of their emits."""
        return self.lib.join_emitters(emitters)


def _pointer(data):
    return None if data is None else ctypes.byref(data)
