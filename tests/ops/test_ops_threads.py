"""These tests cover threads, fork and exit. The races are real on a free-threaded interpreter."""

import threading
from contextlib import suppress

import numpy as np
from support import in_threads, run_python, wait_until

from switchboard import ConflictError


def test_python_runs_while_c_does(demo):
    flags, results = np.zeros(2, np.int32), []

    def answer():
        wait_until(lambda: flags[0])
        flags[1] = 1

    in_threads(lambda: results.append(demo["demo::rendezvous"](flags, 200_000)), answer)
    assert results == [True]


def test_native_threads_call_operators_with_one_new_tensor(demo):
    threads = set()

    @demo.impl("a::f")
    def total(x):
        threads.add(threading.get_native_id())
        return [float(x.sum()), x]

    for _ in range(100):
        assert [each[0] for each in demo["demo::in_threads"]("a::f", np.float32)] == [6.0] * 4
    assert len(threads) >= 4 and threading.get_native_id() not in threads
    wait_until(lambda: demo["demo::live"]() == (0, 0))  # ended threads' objects go a moment later


def test_calls_see_whole_states_while_others_register(demo, board, demo_library):
    demo.impl("a::f(int x) -> int", lambda x: x)
    operator, counter = demo["a::f"], demo.classes["demo::Counter"]()
    shared, done, calls = [1, "a"], threading.Event(), []

    def call():
        count = 0
        while not done.is_set() or not count:
            assert operator(1) == operator.for_key("CatchAll")(1) == demo["demo::call"]("a::f", 1)
            assert demo["demo::rebuild"](shared)[0] == 1
            counter.add()
            count += 1
        calls.append(count)

    def change():
        try:
            for round in range(200):
                demo.impl("a::f", lambda x: x, replace=True)
                demo.impl(f"a::g{round}", print)
                shared[1:] = [str(round)] * (round % 50)
                if round % 20 == 0:
                    demo.load_library(demo_library, replace=True)
                    board.register("ops", "*", lambda event: None, once=True)
        finally:
            done.set()

    in_threads(call, call, call, change)
    assert counter.add(0) == sum(calls) and len(calls) == 3


def test_of_racing_registrations_exactly_one_wins(ops):
    won, start = [], threading.Barrier(4)

    def register():
        start.wait()
        for number in range(300):
            with suppress(ConflictError):
                ops.impl(f"a::f{number}", print)
                won.append(number)

    in_threads(*[register] * 4)
    assert sorted(won) == list(range(300))


def test_a_child_registers_though_a_thread_was_doing_so_at_the_fork():
    done = run_python("""
        import os, threading
        from switchboard.ops import Registry
        ops, inside, forked = Registry(), threading.Event(), threading.Event()

        class Slow:
            def __init_subclass__(cls):
                inside.set()
                forked.wait()

        threading.Thread(target=ops.define_class, args=("a::Slow", Slow)).start()
        inside.wait()
        if os.fork() == 0:
            ops.impl("a::f", lambda: print("child", flush=True))
            ops["a::f"]()
            os._exit(0)
        forked.set()
        os.wait()
    """)
    assert done.stdout == "child\n"


def test_operators_work_while_the_interpreter_exits(demo_library):
    done = run_python(
        """
        import atexit, os, sys, threading
        atexit.register(lambda: print(call("demo::echo", "atexit"), flush=True))
        import numpy as np
        from switchboard.ops import Registry
        ops = Registry()
        ops.load_library(sys.argv[1])
        call = ops["demo::call"]

        class Last:
            def __del__(self, call=call, write=os.write):
                write(1, call("demo::echo", "finalizer").encode())

        def spin(ops=ops):
            while True:
                ops["demo::attempt"]("demo::own")

        sys.last = Last()
        box = ops.classes["demo::Box"]([ops["demo::own"](np.float32), ops.classes["demo::Box"](1)])
        for _ in range(2):
            threading.Thread(target=spin, daemon=True).start()
        """,
        demo_library,
    )
    assert (done.stdout, done.stderr) == ("atexit\nfinalizer", "")
