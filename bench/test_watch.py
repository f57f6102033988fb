"""A check of host memory that has not changed, against comparing it with a copy."""

import ctypes
import time

import numpy as np
import pytest

from switchboard.tools.watch import Watcher

SIZE = 16 << 20


def timed(function):
    def run():
        start = time.perf_counter_ns()
        function()
        return time.perf_counter_ns() - start

    return run


@pytest.mark.parametrize(("kind", "within"), [("an array", 1.5), ("an address", 3)])
def test_check(race, kind, within):
    values = np.random.default_rng(0).integers(0, 256, SIZE, np.uint8)
    with Watcher() as watcher:
        if kind == "an array":
            watcher.watch(values, name="values")
        else:
            watcher.watch(values.ctypes.data, length=SIZE, name="values")
        copy = watcher._checks.watches["values"].known  # so that both meet the same cache
        operands = (ctypes.c_void_p(each.ctypes.data) for each in (values, copy))
        arguments, memcmp = (*operands, ctypes.c_size_t(SIZE)), ctypes.CDLL(None).memcmp
        peer = "memcmp", timed(lambda: memcmp(*arguments)), {"within": within}
        race(f"Watcher's check of 16 MiB, {kind}", timed(watcher.check), peer)
    assert watcher.changes == []
