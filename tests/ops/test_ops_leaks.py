"""Every way to own something, and every way to fail, gives back all that it took."""

import ctypes
import gc
import sys
import weakref
from contextlib import suppress

import numpy as np
import pytest
from support import SANITIZERS, wait_until

from switchboard import SwitchboardError
from switchboard.ops import Registry

MISTAKES = {
    "failure": "it broke",
    "failure in a list": "it broke",
    "failed argument": "it broke",
    "tag": r"the result\[2\] has the unknown tag 99",
    "not UTF-8": r"the result\[2\] is not UTF-8 at byte 1",
    "null str": "the text of a str is NULL",
    "cycle": r"the result(\[2\]){8}\.\.\. is nested past the limit",
    "stray class": "a class that this registry has not loaded",
    "no class": "class is NULL",
    "negative size": "size -1 on axis 0",
    "no device": "device_type is not set",
    "no base": "base must be a tensor or an instance",
    "by hand": "put together by hand",
    "null name": "the name or the arguments of a call are NULL",
    "keyword twice": "given twice among a, a",
    "keyword too many": "one too many",
    "bad argument": r"argument 1\[2\] has the unknown tag 99",
}


class Malloc(ctypes.Structure):
    """This is glibc's mallinfo2."""

    _fields_ = [("a", ctypes.c_size_t * 4), ("mapped", ctypes.c_size_t), ("b", ctypes.c_size_t * 2),
                ("used", ctypes.c_size_t), ("c", ctypes.c_size_t * 2)]  # fmt: skip


SYMBOL = "__sanitizer_get_current_allocated_bytes" if SANITIZERS else "mallinfo2"
ask_allocator = ctypes.CFUNCTYPE(ctypes.c_size_t if SANITIZERS else Malloc)(
    (SYMBOL, ctypes.CDLL(None))
)
ROUNDS, ATTEMPTS = 400, 10


def malloc_bytes():
    """Count them without CPython's cache of attribute names, which may fill slowly."""
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    answer = ask_allocator()
    return answer if SANITIZERS else answer.used + answer.mapped


def is_flat(run):
    """Return whether Python's blocks and malloc's bytes stay flat, once caches have filled up.

    The collector is off, so what is freed only as a cycle counts too.
    """

    def measure():
        before, blocks = malloc_bytes(), sys.getallocatedblocks()
        for _ in range(ROUNDS):
            run()
        size = malloc_bytes() - before
        return sys.getallocatedblocks() - blocks < ROUNDS / 2 and size < ROUNDS * 8

    gc.disable()
    try:
        return any(measure() for _ in range(ATTEMPTS))
    finally:
        gc.enable()


def is_a_leak_of_tuples_seen():
    gc.collect()  # which empties the free list of tuples
    kept = [None]
    return not is_flat(lambda: kept.__setitem__(0, (kept[0],)))


def is_a_leak_of_16_bytes_seen():
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    pointers = (ctypes.c_void_p * (ATTEMPTS * ROUNDS))()
    slots = iter(range(len(pointers)))
    flat = is_flat(lambda: pointers.__setitem__(next(slots), libc.malloc(16)))
    for pointer in pointers:
        libc.free(ctypes.c_void_p(pointer))
    return not flat


@pytest.mark.parametrize("is_seen", [is_a_leak_of_tuples_seen, is_a_leak_of_16_bytes_seen])
def test_the_measure_sees_the_smallest_leaks(is_seen):
    wait_until(is_seen)  # an earlier test's thread may end meanwhile, and free as much


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_in_c_is_explained_and_frees_what_was_made(demo, name):
    def run():
        with suppress(SwitchboardError):
            demo["demo::mistake"](name, np.zeros(1))

    with pytest.raises(SwitchboardError, match=MISTAKES[name]) as caught:
        demo["demo::mistake"](name)
    assert "demo::mistake" in f"{caught.value} {getattr(caught.value, '__notes__', '')}"
    del caught
    assert is_flat(run) and demo["demo::live"]() == (0, 0)


def raising(*args):
    raise KeyError(args)


# Each gets the registry, and a list of a tensor, a str and an instance.
SUCCESSES = {
    "arguments": lambda ops, v: ops["demo::arguments"](v, *v, name=v),
    "rebuilt": lambda ops, v: ops["demo::rebuild"]([v] * 20),
    "coerced": lambda ops, v: ops["demo::bound"](np.int8(1), 3, c=v[1], d=(2**40,)),
    "many parameters": lambda ops, v: ops["py::many"](*range(1000, 1030), x39=v[0].sum().item()),
    "new tensor": lambda ops, v: ops["demo::scale"](v[0]),
    "wrapped": lambda ops, v: ops["demo::own"](v[0]),
    "kept as ours": lambda ops, v: ops["demo::own"](v[0], device=99),
    "capsule never taken": lambda ops, v: ops["demo::own"]().__dlpack__(max_version=(1, 0)),
    "old capsule never taken": lambda ops, v: ops["demo::own"]().__dlpack__(),
    "made, not returned": lambda ops, v: ops["demo::mistake"]("nothing returned", v),
    "own scope closed": lambda ops, v: ops["demo::mistake"]("closes its call", v),
    "C calls C": lambda ops, v: ops["demo::call"]("demo::rebuild", value=v),
    "C calls Python": lambda ops, v: ops["demo::pass_own"]("py::echo", v),
    "C handles an error": lambda ops, v: ops["demo::attempt"]("py::raise", v),
    "kept": lambda ops, v: ops.classes["demo::Box"](v).get(),
    "kept and taken": lambda ops, v: ops.classes["demo::Box"](v).take(),
    "method": lambda ops, v: v[2].plus(v[2]).cells(),
    "Python": lambda ops, v: ops["py::typed"]([v[0]], text=v[1]),
}
FAILURES = {
    "unsupported after others": lambda ops, v: ops["demo::arguments"](v, [v, {}]),
    "too large after others": lambda ops, v: ops["demo::arguments"](v, name=2**64),
    "unshareable after others": lambda ops, v: ops["demo::echo"]([v, np.zeros(1, "S1")]),
    "wrong type": lambda ops, v: ops["py::typed"]([v[0], v[1]], text=v[1]),
    "missing": lambda ops, v: ops["py::typed"]([v[0]]),
    "unknown keyword": lambda ops, v: ops["py::typed"]([v[0]], text=v[1], other=v),
    "given twice": lambda ops, v: ops["py::typed"]([v[0]], tensors=v),
    "wrong result": lambda ops, v: ops["demo::wrong_result"](v),
    "Python raises": lambda ops, v: ops["py::raise"](v),
    "Python raises through C": lambda ops, v: ops["demo::pass_own"]("py::raise", v),
    "result that C cannot take": lambda ops, v: ops["demo::pass_own"]("py::dict", v),
    "wrong instance": lambda ops, v: ops.classes["demo::Broken"](v),
}


@pytest.mark.slow_native
@pytest.mark.parametrize("listening", [False, True])
@pytest.mark.parametrize("path", [*SUCCESSES, *FAILURES])
def test_a_path_leaks_nothing(demo, board, xp, path, listening):
    demo.impl("py::echo", lambda value: value)
    demo.impl("py::raise", raising)
    demo.impl("py::dict", lambda value: [value, {}])
    demo.impl("py::typed(Tensor[] tensors, *, str text) -> Tensor[]", lambda x, text: x)
    demo.impl(f"py::many({', '.join(f'float x{i}=0' for i in range(40))})", lambda *args: args)
    if listening:
        board.register("ops", "*", lambda event: None)
    alive = weakref.WeakValueDictionary()

    def run():
        values = [xp.ones(3, dtype=xp.float32), f"é{id(alive)}", demo.classes["demo::Counter"]()]
        alive[id(values[0])] = values[0]
        try:
            {**SUCCESSES, **FAILURES}[path](demo, values)
        except (SwitchboardError, KeyError):
            assert path in FAILURES
        else:
            assert path in SUCCESSES

    assert is_flat(run)
    assert len(alive) == 0 and demo["demo::live"]() == (0, 0)


def test_a_loop_in_c_frees_each_rounds_values(demo):
    assert demo["demo::loop"](1000) == 1
    assert is_flat(lambda: demo["demo::loop"](2))


def test_dropped_registries_leave_nothing(board):
    def run():
        ops = Registry(board=board)
        ops.impl("a::f(int[] x=[1])", lambda x: ops, key="CPU")
        ops.define_class("a::B", dict)

    gc.collect()
    gc.freeze()  # so that a full collection is quick
    try:
        assert is_flat(lambda: (run(), gc.collect()))
    finally:
        gc.unfreeze()
