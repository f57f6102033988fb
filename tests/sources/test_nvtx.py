import asyncio
import ctypes
import os
import subprocess

import nvtx
import pytest
from support import TESTS, check_cpp, in_threads, run_python, same_offsets
from support.nvidia import includes
from support.shared_board import board, listen, tool  # noqa: F401

import switchboard
from switchboard import Site
from switchboard.sources.nvtx import _INJECTION as INJECTION
from switchboard.sources.nvtx._source import NvtxData

# ruff: noqa: F811


@pytest.fixture(autouse=True)
def source():
    return switchboard.default().attach("nvtx")


@pytest.fixture
def program(libraries):
    library = ctypes.CDLL(str(libraries("nvtx_program.c", *includes(13), "-ldl")))
    library.start.restype, library.end.argtypes = ctypes.c_uint64, [ctypes.c_uint64]
    return library


def story(events):
    marks = {Site.ENTER: "+", Site.EXIT: "-", Site.INSTANT: "!"}
    return " ".join(marks[event.site] + (event.data.message or "?") for event in events)


@pytest.mark.parametrize("queued", [False, True])
def test_the_packages_ranges_and_marks(listen, queued):
    taken = listen("nvtx", queued=queued)
    with nvtx.annotate("step", domain="train", category="forward", payload=7, color=0xFF112233):
        nvtx.mark("größe", payload=0.25)
        nvtx.end_range(nvtx.start_range("side", category=4))
    events = taken()
    assert story(events) == "+step !größe +side -side -step"
    assert [(e.name, e.data.domain, e.data.category_name, e.data.payload) for e in events[1:]] == [
        ("mark", None, None, 0.25),
        *[("range", None, None, None)] * 2,
        ("range", "train", "forward", 7),
    ]
    assert (events[2].data.category, events[0].data.color) == (4, 0xFF112233)


def test_marks_from_c(listen, program):
    taken = listen("nvtx", "mark")
    program.marks()
    assert [tuple(event.data._asdict().values()) for event in taken()] == [
        ("plain", None, None, 0, 0, None),
        ("aä€😀", None, None, 0, 0, None),
        ("read", "io", "disk", 3, 0xFF00FF00, -5),
        ("read", None, None, 3, 0xFF00FF00, 0.5),
    ]


def test_ranges_and_marks_with_payloads(listen, program):
    taken = listen("nvtx")
    program.payloads()
    assert story(taken()).replace("from a payload", "text") == (
        "+outer +text +step -text +? -? -step !text -outer"
    )


def test_a_threads_name_is_heard(listen, program):
    taken = listen("nvtx.thread")
    program.name_thread(5, False), program.name_thread(6, True)
    assert [(event.data.thread, event.data.name) for event in taken()] == [
        (5, "loader"),
        (6, "lädt"),
    ]


def test_each_domain_and_thread_nests_on_its_own(listen, program):
    taken = listen("nvtx")
    nvtx.push_range("a", domain="one")
    program.push(b"b")
    in_threads(program.pop)
    nvtx.pop_range(domain="one")
    program.pop()
    program.pop()
    assert story(taken()) == "+a +b -a -b"


def test_a_started_range_ends_on_any_thread_and_only_once(listen, program):
    taken = listen("nvtx")
    first, second = program.start(b"a"), program.start(b"b")
    in_threads(lambda: program.end(first))
    for id in (first, 0, 1 << 60, second):
        program.end(id)
    assert story(taken()) == "+a +b -a -b"


def test_the_pop_of_an_unheard_range_ends_no_other(source, tool, listen, program):
    taken = listen("nvtx")
    program.push(b"outer")
    with source.suspended():
        program.push(b"unheard")
        nvtx.mark("unheard")
    program.pop()
    nvtx.mark("inside")
    program.pop()
    assert story(taken()) == "+outer !inside -outer"


def test_ranges_past_the_depth_limit_are_left_out_in_pairs(listen, program):
    taken = listen("nvtx")
    for number in range(4100):
        program.push(b"%d" % number)
    for _ in range(4100):
        program.pop()
    messages = [int(event.data.message) for event in taken()]
    assert messages == [*range(4096), *reversed(range(4096))]


def test_a_child_without_python_passes_through(tmp_path):
    command = [
        "cc",
        *includes(13),
        TESTS / "support/native/nvtx_program.c",
        "-o",
        tmp_path / "p",
        "-ldl",
    ]
    subprocess.run(command, check=True)
    environment = {**os.environ, "LD_DEBUG": "files"}
    done = subprocess.run([tmp_path / "p"], env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and f"calling init: {INJECTION}" in done.stderr


def test_python_and_c_agree_on_the_payload():
    check_cpp(["#include <switchboard_nvtx.h>", *same_offsets("sb_nvtx_data", NvtxData)])


ATTACH = """
    import nvtx, switchboard, sys
    if sys.argv[1] == "late":
        nvtx.mark("first")
    try:
        board = switchboard.default()
        board.attach("nvtx")
    except switchboard.SourceError as error:
        sys.exit(print(error))
    board.register("nvtx", "mark", lambda event: print(event.data.message))
    nvtx.mark("first")
"""


def test_too_late_or_taken_is_an_error_and_the_cure_works():
    assert run_python(ATTACH, "early").stdout == "first\n"
    assert "too late" in run_python(ATTACH, "late").stdout
    assert run_python(ATTACH, "late", NVTX_INJECTION64_PATH=str(INJECTION)).stdout == "first\n"
    assert (
        "/opt/other.so" in run_python(ATTACH, "early", NVTX_INJECTION64_PATH="/opt/other.so").stdout
    )


def test_a_c_library_that_came_first_is_named_to_every_tool(libraries, tmp_path):
    library = libraries("nvtx_program.c", *includes(13), "-ldl")
    for name in ("libearly.so", "libidle.so", "libin_time.so"):
        (tmp_path / name).write_bytes(library.read_bytes())
    script = """
        import ctypes, sys, switchboard
        early, idle, in_time = (
            ctypes.CDLL(f"{sys.argv[1]}/lib{name}.so") for name in ("early", "idle", "in_time")
        )
        early.marks()
        board = switchboard.default()
        board.attach("nvtx")
        in_time.marks()
        for name in "first", "second":
            (gap,) = board.subscriber(name).gaps()
            assert gap.startswith("nvtx: the ranges and marks of libearly.so, which used NVTX")
    """
    run_python(script, tmp_path)


def test_new_messages_do_not_pile_up():
    run_python("""
        import ctypes, gc, switchboard
        board, last = switchboard.default(), [None]
        board.attach("nvtx")
        board.register("nvtx", "range", lambda e: last.__setitem__(0, e.data.message), queued=False)
        import nvtx
        registered = type(nvtx.get_domain().get_registered_string("first"))
        for step in range(5000):
            nvtx.mark(f"early {step}")
        kept = nvtx.annotate("kept")
        for step in range(20_000):
            with nvtx.annotate(f"step {step}"):
                assert last == [f"step {step}"]
        assert sum(type(each) is registered for each in gc.get_objects()) < 2 * 4096 + 10
        with kept:
            assert last == ["kept"]

        class Usage(ctypes.Structure):  # mallinfo2
            _fields_ = [("before", ctypes.c_size_t * 7), ("used", ctypes.c_size_t * 3)]

        usage = ctypes.CDLL(None).mallinfo2
        usage.restype = Usage
        used = []
        for step in range(15_000):
            nvtx.mark(f"{step:400}")
            if step in (4999, 14_999):
                used.append(usage().used[0])
        assert used[1] - used[0] < 1_000_000  # our own copies of those messages would take 4 MB
    """)


def test_interleaved_tasks_pop_their_own_ranges(listen):
    async def work(name):
        with nvtx.annotate(name):
            await asyncio.sleep(0)

    async def main():
        await asyncio.gather(work("a"), work("b"))
        nvtx.pop_range()  # what was pushed outside any task

    taken = listen("nvtx")
    nvtx.push_range("all")
    asyncio.run(main())
    assert story(taken()) == "+all +a +b -a -b -all"
