"""Arrays, buffers and addresses are checked on demand."""

import array
import ctypes
import gc
import hashlib
import json
import mmap
import os
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import run_python

from switchboard import (
    ArgumentTypeError,
    ArgumentValueError,
    ConflictError,
    LimitError,
    StateError,
    UnknownNameError,
)
from switchboard.tools.watch import ChangeError, OutputError, Watcher
from switchboard.tools.watch._elements import Elements


def address_of(buffer):
    return np.frombuffer(buffer, np.uint8).ctypes.data


def test_a_change_says_where_how_many_and_the_values(watcher):
    values = np.zeros((4, 8), np.int32)
    watcher.watch(values, name="values")
    assert watcher.check() == []
    values[2, 3], values[3, 0] = 0x700, 1
    (change,) = watcher.check()
    assert (change.name, change.element, change.offset, change.count) == ("values", (2, 3), 77, 2)
    assert (change.old, change.new, change.culprit, change.overrun) == (0, 0x700, None, False)
    assert str(change) == (
        "values was changed between the start of the watch and a check: 2 elements, "
        "first [2, 3] (byte 77) from 0 to 1792"
    )
    assert watcher.check() == [] and watcher.changes == [change]


@given(st.data())
def test_a_view_covers_exactly_its_own_elements(data):
    shape = data.draw(arrays.array_shapes(max_dims=3, max_side=5))
    whole = np.arange(np.prod(shape), dtype=np.int16).reshape(shape)
    view = whole[tuple(data.draw(st.slices(size)) for size in shape)]
    view = view.transpose(data.draw(st.permutations(range(view.ndim))))
    view = np.broadcast_to(view, (data.draw(st.integers(1, 3)), *view.shape))
    if not view.size:
        return
    owned, position = set(view.flat), data.draw(st.integers(0, whole.size - 1))
    elements = Elements(0, view.ctypes.data, view.shape, view.strides, 2)
    places = whole.ctypes.data + 2 * np.arange(whole.size)
    assert set(np.flatnonzero(elements.holds(places))) == owned
    with Watcher() as watcher:
        watcher.watch(view, name="view")
        whole.flat[position] = -1
    assert len(watcher.changes) == (position in owned)
    for change in watcher.changes:
        assert (view[change.element], change.old, change.count) == (-1, position, 1)
        assert view.ctypes.data + change.offset == places[position]


@pytest.mark.parametrize(
    ("make", "new"),
    [
        (lambda: bytearray(16), 7),
        (lambda: array.array("i", [0] * 4), 7),
        (lambda: mmap.mmap(-1, 16), 7),
        (lambda: (ctypes.c_uint16 * 8)(), 7),
        (lambda: np.zeros(2, ">i4"), 7 << 24),
        (lambda: np.zeros(2, [("a", "u1"), ("b", "u2")]), (7, 0)),
        (lambda: np.zeros((), np.uint64), 7),
    ],
)
def test_any_buffer_with_its_own_type(watcher, make, new):
    target = make()
    watcher.watch(target, name="buffer")
    ctypes.memset(address_of(target), 7, 1)
    assert [(change.offset, change.new) for change in watcher.check()] == [(0, new)]


def test_a_target_lives_exactly_as_long_as_its_watch(watcher):
    values = np.zeros(4)
    alive = weakref.ref(values)
    watcher.watch(values, name="values")
    del values
    gc.collect()
    assert alive() is not None and watcher.check() == []
    watcher.remove("values")
    assert alive() is None


def test_an_array_that_is_resized_under_its_view_is_reported_and_not_read(watcher):
    values = np.zeros(1 << 20)
    watcher.watch(values[5:], name="values")
    values.resize(1, refcheck=False)
    assert [change.kind for change in watcher.check()] == ["resized"]
    assert watcher.check() == []


def test_an_address_until_it_is_unmapped(watcher):
    memory = mmap.mmap(-1, 1 << 20)
    address = address_of(memory)
    watcher.watch(address, length=1 << 20, name="header", dtype=np.float32, when="nonfinite")
    memory[8:12], memory[-4:] = np.float32(1).tobytes(), np.float32("inf").tobytes()
    assert [(c.element, c.new) for c in watcher.check()] == [((2**18 - 1,), np.inf)]
    ctypes.CDLL(None).mprotect(ctypes.c_void_p(address + 4096), 4096, 0)
    (change,) = watcher.check()
    assert change.kind == "freed" and "no longer watched" in str(change)
    with pytest.raises(UnknownNameError):
        watcher.remove(address, length=1 << 20)


@pytest.mark.unsanitized
def test_unmapping_during_a_check_is_no_crash_and_other_faults_still_are():
    script = """
        import ctypes, mmap, threading
        from switchboard.tools.watch import watcher
        libc = ctypes.CDLL(None)
        memory = mmap.mmap(-1, 64 << 20)
        address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        for _ in range(10):
            libc.mprotect(ctypes.c_void_p(address), len(memory), mmap.PROT_READ)
            watcher.watch(address, length=len(memory), name="memory")
            unmapping = ctypes.c_void_p(address), len(memory), 0
            threading.Thread(target=libc.mprotect, args=unmapping).start()
            while not watcher.check():
                pass
        print(len(watcher.changes), flush=True)
        ctypes.string_at(address)
    """
    done = run_python(script, status=-11)
    assert done.stdout == "10\n" and "Fatal Python error: Segmentation fault" in done.stderr


def test_removing_by_name_by_address_and_by_another_view(watcher):
    values = np.zeros((4, 4))
    watcher.watch(values[:, 1], name="column")
    watcher.watch(values.ctypes.data, length=16, name="address")
    watcher.watch(values, name="whole")
    values[0, 1] = 1
    watcher.remove(values[:, 1])
    with pytest.raises(UnknownNameError, match="the watcher has: address, whole"):
        watcher.remove(values.ctypes.data, length=8)
    watcher.remove(values.ctypes.data, length=16)
    watcher.remove("whole")
    values[0, 1] = 2
    assert watcher.check() == []
    assert [change.name for change in watcher.changes] == ["column", "address", "whole"]


def test_with_nothing_watched_no_callback_stays_enabled(board, watcher):
    launch, before = board.domain("device")["launch"], board.stats().registrations
    watcher.watch(bytearray(1), name="a")
    assert launch.active
    watcher.remove("a")
    assert not launch.active and board.stats().registrations == before


def test_nonfinite_reports_the_first_and_again_once_that_is_gone(watcher):
    values = np.array([-np.inf, 0, 0, 0])
    watcher.watch(values, name="values", when="nonfinite")
    for position, value, reported in [
        (1, 5, False), (2, np.nan, True), (3, np.nan, False), (2, 0, False), (1, np.inf, True),
    ]:  # fmt: skip
        values[position] = value
        assert [change.element for change in watcher.check()] == [(position,)] * reported


def test_a_predicate_a_function_and_allow():
    values, heard = np.zeros(2), []
    with Watcher(on_change=heard.append) as watcher:
        watcher.watch(values, name="values", when=lambda change: change.new > 1)
        values[0] = 1
        assert watcher.check() == []
        values[0] = 2
        with watcher.allow():
            values[0] = 3
            assert watcher.check() == []
            values[0] = 4
        values[0] = 5
    assert [(change.old, change.new) for change in heard] == [(1, 2), (4, 5)]
    assert heard == watcher.changes


def test_what_a_reaction_raises_reaches_the_program():
    values = np.zeros(2)
    with pytest.raises(ZeroDivisionError), Watcher(on_change=lambda change: 1 / 0) as watcher:
        watcher.watch(values, name="values")
        values[0] = 1


def test_the_blocks_own_error_comes_before_a_change():
    values = np.zeros(2)
    with pytest.raises(KeyError), Watcher(on_change="raise") as watcher:
        watcher.watch(values, name="values")
        values[0] = 1
        with pytest.raises(ChangeError, match="values was changed") as caught:
            watcher.check()
        values[0] = 2
        raise KeyError
    assert [caught.value.change.new, watcher.changes[1].new] == [1, 2]
    with pytest.raises(StateError, match="closed"):
        watcher.watch(values, name="values")


def test_the_index_has_format_1_and_a_name_is_never_a_path(tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "3")
    values = np.arange(6, dtype=np.int16).reshape(2, 3).T
    with Watcher(tmp_path / "{rank}-{pid}", content=True) as watcher:
        watcher.watch(values, name="../../x")
        watcher.check()
        values[0, 1] = 9
        watcher.check()
    folder = tmp_path / f"3-{os.getpid()}"
    assert sorted(os.listdir(folder)) == ["000000.npy", "000001.npy", "index.jsonl"]
    first, second = map(json.loads, (folder / "index.jsonl").read_text().splitlines())
    assert second == {
        "format": 1, "dump": 1, "name": "../../x", "site": "check", "operation": None,
        "launch": None, "location": None, "changed": True, "dtype": "int16", "shape": [3, 2],
        "sha256": hashlib.sha256(values.tobytes()).hexdigest(), "file": "000001.npy",
    }  # fmt: skip
    assert not first["changed"] and first["sha256"] != second["sha256"]
    np.testing.assert_array_equal(np.load(folder / "000001.npy"), values, strict=True)
    with pytest.raises(OutputError, match="never overwritten"):
        Watcher(folder).watch(values, name="again")
    assert len((folder / "index.jsonl").read_text().splitlines()) == 2


def test_an_output_that_fails_stops_only_the_dumps(tmp_path, caplog):
    values = np.zeros(2)
    with Watcher(tmp_path, content=True) as watcher:
        watcher.watch(values, name="values")
        (tmp_path / "000000.npy").write_text("precious")
        values[0] = 1
        assert len(watcher.check()) == 1
    assert "dumps have stopped" in caplog.text
    assert (tmp_path / "000000.npy").read_text() == "precious"


@pytest.mark.parametrize(
    ("target", "options", "error", "message"),
    [
        (b"x", {"name": ""}, ArgumentValueError, "needs a name"),
        (b"x", {"name": 5}, ArgumentTypeError, "must be a str"),
        (b"x", {"name": "a\nb"}, ArgumentValueError, "unprintable"),
        (b"x", {"name": "é" * 65}, LimitError, "limit is 64"),
        (b"x", {"name": "é" * 64}, ConflictError, "already"),
        (b"x", {"when": "sometimes"}, ArgumentValueError, "when must be"),
        (b"x", {"when": "nonfinite"}, ArgumentValueError, "floating-point"),
        (b"x", {"dump_nums": -2}, ArgumentValueError, "dump_nums"),
        (b"x", {"length": 1}, ArgumentValueError, "goes with an address"),
        (b"x", {"dtype": "f4"}, ArgumentValueError, "multiple of"),
        (b"x", {"dtype": "float31"}, ArgumentTypeError, "dtype must be"),
        (b"", {}, ArgumentValueError, "empty"),
        (np.zeros((0, 3)), {}, ArgumentValueError, "empty"),
        (np.zeros(3), {"dtype": "f4"}, ArgumentValueError, "untyped memory"),
        (np.array([None]), {}, ArgumentTypeError, "references"),
        ([1.0], {}, ArgumentTypeError, "not list"),
        (None, {}, ArgumentTypeError, "not NoneType"),
        (True, {}, ArgumentTypeError, "not bool"),
        (4096, {}, ArgumentValueError, "needs length"),
        (4096, {"length": 0}, ArgumentValueError, "more than 0"),
        (4096, {"length": -4}, ArgumentValueError, "more than 0"),
        (4096, {"length": 1.5}, ArgumentTypeError, "number of bytes"),
        (4096, {"length": 16}, ArgumentValueError, "16 bytes at 0x1000 cannot be read"),
        (4096, {"length": 64 << 30}, ArgumentValueError, "cannot be read"),
        (0, {"length": 16}, ArgumentValueError, "address space"),
        (-8, {"length": 16}, ArgumentValueError, "address space"),
        (1 << 64, {"length": 16}, ArgumentValueError, "address space"),
    ],
)
def test_bad_input(watcher, target, options, error, message):
    watcher.watch(b"y", name="é" * 64)
    with pytest.raises(error, match=message):
        watcher.watch(target, **{"name": "x", **options})
    assert list(watcher._checks.watches) == ["é" * 64]


def test_bad_settings(tmp_path):
    for options in ({"on_change": "stop"}, {"content": True}):
        with pytest.raises(ArgumentValueError):
            Watcher(**options)
    with pytest.raises(TypeError, match="name"):
        Watcher().watch(b"x")
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match="Not a directory"):
        Watcher(tmp_path / "file/watch").watch(b"x", name="x")


def test_the_processs_watcher_logs_and_a_child_inherits_no_watch():
    done = run_python("""
        import os, sys
        from switchboard.tools.watch import watcher
        assert not {"torch", "pyopencl"} & set(sys.modules)
        assert "libOpenCL" not in open("/proc/self/maps").read()
        values = bytearray(4)
        watcher.watch(values, name="values")
        values[1] = 1
        if os.fork() == 0:
            os._exit(len(watcher.check()))
        assert os.wait()[1] == 0
        watcher.remove(values)
    """)
    assert done.stderr.count("values was changed between") == 1
