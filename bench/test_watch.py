"""A check of host memory that has not changed, against comparing it with a copy; and a
training step with its whole model watched, against the plain step and `detect_anomaly`.
"""

import ctypes
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from statistics import median

import numpy as np
import pytest
from stopwatch import timed

from switchboard.tools.watch import Watcher

SIZE = 16 << 20


@pytest.mark.parametrize("kind", ["an array", "an address"])
def test_check(race, kind):
    values = np.random.default_rng(0).integers(0, 256, SIZE, np.uint8)
    with Watcher() as watcher:
        if kind == "an array":
            watcher.watch(values, name="values")
        else:
            watcher.watch(values.ctypes.data, length=SIZE, name="values")
        copy = watcher._checks.watches["values"].known  # so that both meet the same cache
        operands = (ctypes.c_void_p(each.ctypes.data) for each in (values, copy))
        arguments, memcmp = (*operands, ctypes.c_size_t(SIZE)), ctypes.CDLL(None).memcmp
        peer = "memcmp", timed(lambda: memcmp(*arguments))
        race(f"Watcher's check of 16 MiB, {kind}", timed(watcher.check), peer)
    assert watcher.changes == []


# Layers, width, and the length of 8 sequences.
MODELS = {"small": (4, 128, 32), "tiny": (2, 64, 32)}
TRAINING = os.path.join(os.path.dirname(__file__), "training_step.py")


@contextmanager
def training(shape, **variables):
    """Gives a function that has the program make a step in some way, and returns its answers."""
    pytest.importorskip("torch")
    command, pipe = [sys.executable, TRAINING, *map(str, shape)], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | variables) as program:

        def step(way):
            os.write(program.stdin.fileno(), f"{way}\n".encode())
            return json.loads(program.stdout.readline())

        yield step


@pytest.mark.parametrize("size", MODELS)
@pytest.mark.parametrize("way", ["all parameters", "non-finite values"])
def test_training_step(race, way, size):
    with training(MODELS[size]) as step:

        def timing(way):
            return lambda: step(way)["ns"]

        peers = [("plain step", timing("plain"))]
        if way == "non-finite values":
            peers.append(("detect_anomaly", timing("detect_anomaly")))
        path = f"A {size} transformer's step, watching {way}"
        race(path, timing(way), *peers, rounds=31, statistic=median)


def test_memory(report):
    """The peak of a process, over that of one which watches nothing, in copies of its model."""

    def peak(way):
        # With a fixed threshold, glibc gives back each tensor as it is freed.
        with training((4, 512, 8), MALLOC_MMAP_THRESHOLD_="65536") as step:
            return step(way)["copies"]

    plain = peak("plain")
    for way in "all parameters", "non-finite values":
        extra = peak(way) - plain
        path = f"Copies of a 50 MB model, watching {way}"
        report(path, f"{extra:.2f}", extra)
