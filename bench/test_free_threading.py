"""Python emitters on two threads, where there is no GIL."""

import os
import statistics
import sys
import threading
import time

import pytest

from switchboard import Switchboard

CALLS = 200_000

board = Switchboard()
call = board.add_domain("bench", ["call"])["call"]


@board.on("bench", "call")
def handler(event):
    pass


def emits():
    for _ in range(CALLS):
        call.emit(1)


def run_on(cpus, loop):
    """Nanoseconds a call, from the first thread's start to the last one's end."""
    together, times = threading.Barrier(len(cpus)), []

    def work(cpu):
        os.sched_setaffinity(0, {cpu})
        together.wait()
        times.append(time.perf_counter_ns())
        loop()
        times.append(time.perf_counter_ns())

    threads = [threading.Thread(target=work, args=[cpu]) for cpu in cpus]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return (max(times) - min(times)) / (CALLS * len(cpus))


def test_two_threads(race):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if getattr(sys, "_is_gil_enabled", lambda: True)() or len(cpus) < 2:
        pytest.skip("needs a free-threaded build and two cores: make bench-3.14t")

    race(
        "Python emit on two threads, free-threaded",
        lambda: run_on(cpus, emits),
        ("one thread", lambda: run_on(cpus[:1], emits)),
        rounds=100,
        statistic=statistics.median,
    )
