"""Sharing CUPTI's one subscription, and giving it back."""

import ctypes
import threading

import pytest
from support import run_python, wait_until
from support.nvidia import (
    DRIVER,
    RESOURCE,
    RUNTIME,
    WHEELS,
    header_folders,
    includes,
)

from switchboard import ALL, ArgumentValueError, CHandler, Site, SourceError

pytestmark = pytest.mark.usefixtures("cuda")
LAUNCH = (DRIVER, 307)


def ignore(event):
    pass


def test_only_what_someone_hears_is_enabled_and_the_last_handler_releases_it(stand_in, cuda, tool):
    assert not stand_in["handle"] and cuda.status.handle is None
    tool.register("cuda.driver", ["cuLaunchKernel", 243], ignore)
    tool.register("device", "context_created", ignore)
    assert stand_in.enabled() == {LAUNCH, (DRIVER, 243), (RESOURCE, 1)}
    assert cuda.status.handle == stand_in["handle"] != 0
    tool.disable("cuda.driver", 243)
    assert stand_in.enabled() == {LAUNCH, (RESOURCE, 1)}
    tool.close()
    assert not stand_in["handle"] and stand_in["finalizations"] == 0


def test_finalize_really_finalizes_and_reenable_restores_the_state(stand_in, board, tool, cuda):
    tool.register("cuda.runtime", ALL, ignore)
    tool.disable("cuda.runtime", "cudaGetDevice")
    before, handle = stand_in.enabled(), cuda.status.handle
    assert (RUNTIME, 211) in before and (RUNTIME, 17) not in before
    assert board.finalize() and board.finalize()
    assert (
        stand_in["initialized"],
        stand_in["finalizations"],
        stand_in["unsafe_finalizations"],
    ) == (0, 1, 0)
    board.reenable()
    assert stand_in.enabled() == before and cuda.status.handle not in (None, handle)


def test_finalize_also_ends_the_slowdown_after_the_last_handler_has_gone(stand_in, tool, cuda):
    tool.register("device", "launch", ignore).remove()
    assert stand_in["initialized"]
    with cuda.suspended():
        assert not stand_in["initialized"]


def test_200_finalize_cycles_beside_four_launching_threads(stand_in, board, tool, cuda, native):
    pairs, stop = (ctypes.c_long * 3)(), threading.Event()
    for domain in ("cuda.driver", "cuda.runtime", "device"):
        tool.register(domain, "*aunch*", CHandler(native.lib.check_pairs, pairs))

    def keep_launching():
        while not stop.wait(0.0002):
            stand_in.launch(50)

    threads = [threading.Thread(target=keep_launching) for _ in range(4)]
    for thread in threads:
        thread.start()
    try:
        for cycle in range(200):
            before = pairs[1]
            wait_until(lambda before=before: pairs[1] > before)
            with (board if cycle % 2 else cuda).suspended(60):
                assert not stand_in["handle"]
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert (stand_in["finalizations"], stand_in["unsafe_finalizations"], pairs[2]) == (200, 0, 0)
    assert tool.close() and board.flush() and not stand_in["handle"]


def test_every_thread_that_reaches_an_exit_joins_the_finalize(run):
    run("""
        source, stop = board.attach("cuda"), threading.Event()
        board.register("device", "launch", lambda event: None)
        def keep_launching():
            while not stop.wait(0.001):
                cupti.launch()
        thread = threading.Thread(target=keep_launching)
        thread.start()
        cupti["threads_awaited"] = 2
        assert source.finalize(60)
        stop.set(), thread.join()
        assert (cupti["finalizing_threads"], cupti["finalizations"]) == (2, 1)
        assert not cupti["initialized"] and source.status.handle is None
    """)


def test_a_takeover_first_waits_for_every_device_and_flushes(run):
    run(
        """
        theirs, returned = cupti.subscribe_as("Kineto"), cupti.take_records()
        assert cupti.lib.cuptiActivityEnable(10) == 0
        for program in app, Program(1):
            with program.current():
                program.scale(program.load(two), 0, 1)
        board.attach("cuda", takeover=True)
        assert (cupti["finalizations"], cupti["unsafe_finalizations"], len(returned)) == (1, 0, 1)
    """,
        130001,
    )


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_finalize_with_no_call_to_follow_stays_pending(stand_in, board, cuda, listen, cancelled):
    taken = listen("cuda.driver", "cuLaunchKernel")
    stand_in["driver_is_silent"] = 1
    board.finalize()
    stand_in["driver_is_silent"] = 0
    assert stand_in["finalizations"] == 0 and cuda.status.handle
    if not cancelled:
        stand_in.launch()
    board.reenable()
    stand_in.launch()
    assert stand_in["finalizations"] == (not cancelled)
    assert len(taken()) == 2 and stand_in.enabled() == {LAUNCH}


def test_an_exit_that_is_owed_stays_enabled_and_one_that_is_lost_is_given_up(
    stand_in, board, tool, cuda, listen
):
    taken = listen("cuda.driver", "cuCtxSynchronize")

    def api(site):
        stand_in.lib.api(DRIVER, 17, site, b"cuCtxSynchronize", 1, None, None, 0)

    api(0)
    tool.disable("cuda.driver")
    api(1)
    assert len(taken()) == 2 and not stand_in["handle"]
    tool.enable("cuda.driver")
    api(0)
    with cuda.suspended():
        tool.disable("cuda.driver")
    assert not stand_in["handle"]
    tool.enable("cuda.driver")
    api(1)
    assert [event.site for event in taken()] == [Site.ENTER]


def test_another_holder_is_named_and_left_alone_and_a_later_try_works(stand_in, board, tool):
    theirs = stand_in.subscribe_as("Nsight Systems")
    with pytest.raises(SourceError, match=r"Nsight Systems holds it.*takeover=True"):
        tool.register("device", "launch", ignore)
    assert not board.domain("device")["launch"].active
    with board.suspended():
        assert stand_in["finalizations"] == 0
    assert stand_in.lib.cuptiUnsubscribe(theirs) == 0
    tool.register("device", "launch", ignore)
    assert LAUNCH in stand_in.enabled()


@pytest.mark.parametrize("how", ["suspended", "reenable", "attach"])
def test_takeover_gets_it_back_from_a_profiler_that_kept_it(stand_in, board, cuda, listen, how):
    taken = listen("device", "launch")
    if how == "suspended":
        with cuda.suspended(takeover=True):
            assert stand_in.subscribe_as("Kineto")
    else:
        with pytest.raises(SourceError, match="Kineto"), cuda.suspended():
            assert stand_in.subscribe_as("Kineto")
        assert not cuda.status.attached and cuda.status.last_status == 39
        cuda.reenable(takeover=True) if how == "reenable" else board.attach("cuda", takeover=True)
    stand_in.launch()
    assert len(taken()) == 2 and cuda.takeover == (how == "attach")
    cuda.takeover = False


@pytest.mark.parametrize("next_step", ["reenable", "register"])
def test_it_recovers_after_someone_else_finalizes(stand_in, board, tool, next_step):
    tool.register("cuda.driver", "cuLaunchKernel", ignore)
    stand_in.lib.cuptiFinalize()
    if next_step == "reenable":
        board.reenable()
    else:
        tool.register("cuda.driver", "cuInit", ignore)
    assert stand_in.enabled() - {(DRIVER, 1)} == {LAUNCH} and stand_in["finalizations"] == 1


def test_an_id_newer_than_the_tables_is_routed(stand_in, board, listen):
    taken = listen("cuda.driver", ALL)
    for site in (0, 1):
        stand_in.held.api(DRIVER, 2000, site, b"cuFromTheFuture", 5, None, None, 0)
    assert [(event.name, event.id) for event in taken()] == [("cuFromTheFuture", 2000)] * 2


def test_calls_inside_a_handler_are_no_events_and_take_no_index(stand_in, tool, listen):
    tool.register("device", "launch", lambda event: stand_in.launch(), queued=False)
    taken = listen("device", "launch", site=Site.EXIT)
    stand_in.launch(2)
    first, second = (event.data for event in taken())
    assert (first.kernel, second.index) == ("scale(float*, int)", first.index + 1)


def test_activities_are_on_only_while_someone_listens_and_end_with_a_flush(
    stand_in, board, tool, listen
):
    taken = listen("device", "completed")
    stand_in.launch(2)
    with board.suspended():
        assert [event.data.stream for event in taken()] == [1 << 32 | 7] * 2
    assert stand_in["kinds"]
    tool.close()
    assert not stand_in["kinds"] and not stand_in["handle"]


def test_callbacks_written_for_cupti_and_kineto_run_unchanged(stand_in, tool, libraries):
    path = str(libraries("cupti_tools.c", *includes(13)))
    tools, held = ctypes.CDLL(path), ctypes.PyDLL(path)
    plain, typed, from_c = ((ctypes.c_long * 4)() for _ in range(3))
    declared = tools["on_cupti"]
    declared.argtypes = [ctypes.c_void_p, ctypes.c_int, ctypes.c_uint32, ctypes.c_void_p]
    for handler in (
        CHandler(tools.on_cupti, plain, signature="cupti"),
        CHandler(tools.on_cupti, plain, signature="cupti"),  # the same one
        CHandler(declared, typed),
        CHandler(tools.on_kineto, signature="kineto"),
    ):
        tool.register("cuda.driver", "cuLaunch*", handler)
        tool.register("cuda.resource", "context_created", handler)
    subscriber = held.register_from_c(from_c)
    stand_in.launch(3)
    stand_in.lib.instant(RESOURCE, 1, 0, None)
    assert held.close_from_c(subscriber) == 0
    kineto = (ctypes.c_long * 4).in_dll(tools, "kineto_counts")
    assert [list(counts) for counts in (plain, typed, kineto)] == [[3, 3, 12, 1]] * 3
    assert list(from_c) == [3, 3, 12, 0]
    with pytest.raises(ArgumentValueError, match="needs a cuda domain"):
        tool.register("device", "launch", CHandler(declared))


PRELUDE = """
    import sys, threading, time, pytest, switchboard
    from support.nvidia import StandIn
    stand_in, board, seen = StandIn(sys.argv[1]), switchboard.default(), []
"""


def test_the_allocators_deadlock_cannot_happen_with_the_default_delivery(stand_in):
    """One thread calls CUDA under a lock, and another takes that lock with the GIL."""
    script = """
    board.attach("cuda")
    for domain, callbacks in {"cuda.driver": "*", "cuda.runtime": "*", "device": "launch"}.items():
        board.register(domain, callbacks, seen.append)
    work = lambda: [stand_in.lib.launch_under_lock() for _ in range(5000)]
    sys.setswitchinterval(1e-5)  # The thread needs the GIL back after each of its launches.
    thread = threading.Thread(target=work)
    thread.start()
    launches = 5000
    while thread.is_alive() or launches < 10_000:
        stand_in.held.launch_under_lock()
        launches += 1
    assert board.flush(60)
    assert len(seen) + board.stats().dropped == 6 * launches
    """
    run_python(PRELUDE + script, stand_in.path)


def test_the_gil_is_released_around_a_call_that_waits_for_a_callback(stand_in):
    script = """
    board.attach("cuda")
    stand_in["enable_waits"], entered = 1, threading.Event()
    slow = lambda event: (entered.set(), time.sleep(0.1), seen.append(1))
    board.register("cuda.driver", "cuLaunchKernel", slow, queued=False)
    threading.Thread(target=stand_in.launch).start()
    entered.wait()
    board.register("cuda.driver", "cuInit", print)
    assert seen
    """
    run_python(PRELUDE + script, stand_in.path)


def test_attaching_fails_cleanly_while_it_is_held_and_a_child_is_inert(stand_in):
    script = """
    import os
    theirs = stand_in.subscribe_as("ncu")
    with pytest.raises(switchboard.SourceError, match="ncu holds it"):
        board.attach("cuda")
    assert board.domains == ()
    stand_in.lib.cuptiUnsubscribe(theirs)
    source = board.attach("cuda")
    stand_in.lib.cuInit(0)
    board.register("device", "launch", seen.append)
    child = os.fork()
    stand_in.launch()
    assert board.finalize() and bool(seen) == bool(stand_in["finalizations"]) == bool(child)
    if child:
        assert os.waitpid(child, 0)[1] == 0
    """
    run_python(PRELUDE + script, stand_in.path)


@pytest.mark.slow_native
@pytest.mark.parametrize(("version", "finalizations"), [(28, 1), (23, 0)])
def test_cuda_12_has_the_old_subscribe_and_before_12_6_is_never_finalized(
    library, version, finalizations
):
    script = """
    assert not hasattr(stand_in.lib, "cuptiSubscribe_v2")
    assert board.attach("cuda").status.version.startswith("CUPTI 12")
    board.register("cuda.runtime", "cudaLaunchKernel", lambda e: seen.append(e.data.gridDim.x))
    stand_in.launch()
    assert board.finalize() and seen == [4, 4] and not stand_in["handle"]
    print(stand_in["finalizations"])
    """
    done = run_python(PRELUDE + script, library(version))
    assert int(done.stdout) == finalizations


REFUSED = """
    import ctypes, sys, pytest, switchboard
    try:
        ctypes.CDLL("libcuda.so.1")
        sys.exit(print("there is a driver"))
    except OSError:
        pass
    with pytest.raises(switchboard.SourceError) as raised:
        switchboard.default().attach("cuda", library=sys.argv[1] or None)
    assert switchboard.default().domains == ()
    print(raised.value)
"""


@pytest.mark.slow_native
@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("", "needs an NVIDIA GPU"),
        (WHEELS / "cuda_cupti/lib/libcupti.so.12", "needs an NVIDIA GPU"),
        (WHEELS / "cu13/lib/libcupti.so.13", "needs an NVIDIA GPU"),
        ("/nowhere/libcupti.so", "No such file"),
        ("libm.so.6", "has no cuptiGetVersion"),
    ],
)
def test_the_real_library_without_a_driver_is_a_clear_error(path, cause):
    header_folders(13)
    output = run_python(REFUSED, path).stdout
    if "there is a driver" in output:
        pytest.skip("needs a machine without NVIDIA's driver")
    assert cause in output
