"""`make soak` runs these at full size. The suite has a short version, with the same seeds."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import PATIENCE, SANITIZERS, other_than_drops, run_python

SHORT = {"heard": 10**7, "writes": 300, "cycles": 20, "forks": 20, "threads": 300}
FULL = {"heard": 10**9, "writes": 20_000, "cycles": 1000, "forks": 1000, "threads": 20_000}


@pytest.fixture
def full(request):
    return request.config.getoption("--full-soak")


@pytest.mark.parametrize("barrier", ["membarrier", "fences"])
def test_counts_are_exact_and_memory_is_flat(stress_library, libraries, full, barrier):
    script = """
        import ctypes, json, sys
        from support.stress import Stress
        from support import resident_bytes
        if sys.argv[4] == "fences":
            assert ctypes.CDLL(sys.argv[3]).refuse_membarrier() == 0
        print(json.dumps(Stress(sys.argv[1], 1).run(json.loads(sys.argv[2]), resident_bytes)))
    """
    goals = FULL if full else SHORT
    if SANITIZERS == "address,undefined":
        # gcc's runtime does not take its allocator's locks around a fork, so a child can hang.
        goals = {name: goal for name, goal in goals.items() if name != "forks"}
    arguments = stress_library, json.dumps(goals), libraries("refuse_membarrier.c"), barrier

    def growth():
        done = run_python(script, *arguments, timeout=7200 if full else PATIENCE)
        totals, memory = json.loads(done.stdout)
        print(f"\n{barrier}: {totals}\nMiB at each tenth: {[round(m / 2**20, 1) for m in memory]}")
        assert all(totals[name] >= goal for name, goal in goals.items())
        return min(memory[-3:]) - max(memory[:3])

    # A leak shows in every run. A short one may also end while the allocators are still warming up.
    assert any(growth() < 2 << 20 for _ in range(1 if full else 4))


@pytest.mark.slow_native
def test_the_interpreter_exits_under_native_threads(stress_library, full):
    script = """
        import random, sys, threading, time
        from support.stress import Stress
        stress, choose = Stress(sys.argv[1], int(sys.argv[2])), random.Random(sys.argv[2]).choice
        def keep_emitting():
            while True:
                with stress.python.span():
                    stress.lib.getpid()
        queued = choose([False, True])
        stress.steady.register("steady", "python", lambda e: 0, queued=queued, stack=5, task=True)
        stress.lib.start()
        if choose([False, True]):
            threading.Thread(target=keep_emitting, daemon=True).start()
        while not (stress.inline_calls and stress.delivered):
            time.sleep(0.001)
        time.sleep(choose([0, 0.002, 0.02]))
        sys.exit(7)
    """

    def exit_once(seed):
        return other_than_drops(run_python(script, stress_library, seed, status=7).stderr)

    count = 1000 if full else 20
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        assert list(pool.map(exit_once, range(count))) == [[]] * count
