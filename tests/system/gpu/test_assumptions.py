"""What NVIDIA's documents leave open, or what our code takes from them on trust.

The stand-in gives the answer that the code assumes. Only a GPU can show that it is the true one.
test_gpu.py has two more such questions, on Kineto's clock and on finalizing beside threads.
"""

PRELUDE = """
    import ctypes, time, numpy as np, switchboard
    from pathlib import Path
    from support.cuda import *
    from switchboard.tools.kernels import *
    from switchboard.tools.watch import Watcher
    app, board = Program(), switchboard.default()
    source = board.attach("cuda")
    cupti = ctypes.CDLL(source.status.library)
    cupti.cuptiGetVersion(ctypes.byref(version := ctypes.c_uint32()))
"""


def test_the_old_activity_calls_are_refused_after_the_new_subscribe(on_both):
    script = """
        version.value >= 130300 or skip("needs CUPTI 13.3")
        source.finalize()
        handle, params = ctypes.c_void_p(), (ctypes.c_size_t * 5)(40)
        assert cupti.cuptiSubscribe_v2(ctypes.byref(handle), None, None, params) == 0
        assert (status := cupti.cuptiActivityEnable(10)) == 39, status
    """
    on_both(PRELUDE, script)


def test_completions_have_their_calls_correlation_also_in_a_graph(on_both):
    """Only the calls that submit work are recorded, and not the driver's whole kind."""
    script = """
        scale = app.compile(ptx(2, first=SLOW))
        taken = listen("device", ["launch", "fill", "completed"])
        with app.capturing() as stream:
            app.scale(scale, 0, 1, stream), app.scale(scale, 0, 1, stream)
        assert [event.data.captured for event in taken()] == [True, True]
        switchboard.push_external_id(7)
        app.scale(scale, 0, 1), app.call("cuMemsetD8Async", app.address, 0, 8, None)
        app.call("cuGraphLaunch", app.graph, None)
        assert board.collect()
        launch, fill, graph, *completed = taken()
        completed.sort(key=lambda event: event.data.start_ns)
        calls = [launch, fill, graph, graph]
        assert [e.correlation for e in completed] == [e.correlation for e in calls]
        where = {(e.data.device, e.data.context, e.data.external_id) for e in completed + calls}
        assert where == {(0, app.context, 7)} and source.status.dropped == 0
        assert [bool(e.data.graph_id) for e in completed] == [False, False, True, True]
        assert completed[2].data.node_id != completed[3].data.node_id
    """
    on_both(PRELUDE, script)


def test_a_capture_that_began_before_we_listened_is_noticed(on_both):
    script = """
        scale = app.compile(ptx(2))
        with app.capturing() as stream:
            taken = listen("device", ["launch", "completed"])
            app.scale(scale, 0, 1, stream)
            assert not board.collect() and taken()[0].data.captured
        app.call("cuGraphLaunch", app.graph, None)
        assert app.read()[0] == 2
    """
    on_both(PRELUDE, script)


def test_a_cukernel_is_told_from_a_cufunction_and_its_code_is_found(on_both):
    script = """
        with dump("dumps", args={0: "f32[1]"}) as tool:
            kernel, taken = app.kernel(ptx(2)), listen("device", "launch")
            assert app.scale(kernel, 0, 1) == 0
        print("a launch shows the CUkernel:", taken()[0].data.function == kernel)
        assert app.status("cuFuncGetModule", ctypes.byref(ctypes.c_void_p()), kernel) != 0
        assert load(tool.paths[0])[0].after.tolist() == [2] and replay(tool.paths[0]).matches
    """
    on_both(PRELUDE, script)


def test_a_cukernel_takes_its_context_from_the_stream(on_both):
    script = """
        app.get("cuDeviceGetCount") > 1 or skip("needs two devices")
        other = Program(1)
        stream = other.stream()
        Path("three.ptx").write_text(ptx(3))
        with app.current(), replace({"scale": "three.ptx"}):
            assert other.scale(app.kernel(ptx(2)), 0, 1, stream) == 0
        assert other.read()[0] == 3
    """
    on_both(PRELUDE, script)


def test_a_capture_keeps_a_substitute_with_static_shared_memory(on_both):
    script = """
        Path("three.ptx").write_text(ptx(3, first=STATIC_SHARED))
        with replace({"scale": "three.ptx"}):
            scale = app.compile(ptx(2))
            with app.capturing() as stream:
                assert app.scale(scale, 0, 1, stream, shared=40 << 10) == 0
            app.call("cuGraphLaunch", app.graph, None)
            assert app.read()[0] == 3
            app.call("cuGraphExecDestroy", app.graph), app.call("cuGraphDestroy", app.template)
    """
    on_both(PRELUDE, script)


def test_sampling_works_beside_activity_records_and_one_fetch_gets_it_all(on_both):
    script = """
        from switchboard.sources.cuda._sampler import Sampling
        collect, late = Sampling._collect, []

        def collect_and_look_again(self, symbol):
            found = collect(self, symbol)
            time.sleep(0.5)
            self._call("GetData", ctypes.addressof(self._fetched))
            late.append(self._fetched.totalNumPcs)
            return found

        Sampling._collect = collect_and_look_again
        with Profiler() as profiler:
            scale = app.compile(ptx(2, first=SLOW))
            found = profiler.profile(lambda: app.scale(scale, 0, 1))
        print(found.status, found.device_ns, "ns,", found.samples, "samples:", found.reason)
        assert found.device_ns
        "not permitted" not in (found.reason or "") or skip(found.reason)
        assert found.status == "sampled" and late == [0], late
        assert "cycles" not in (found.reason or ""), "a period of 256 cycles is too short here"
    """
    on_both(PRELUDE, script)


def test_a_takeover_does_not_harm_a_running_kernel(on_both):
    script = """
        scale, handle = app.compile(ptx(2, first=SLOW)), ctypes.c_void_p()
        source.finalize()
        ignore = ctypes.CDLL(None).getpid
        assert cupti.cuptiSubscribe(ctypes.byref(handle), ignore, None) == 0
        app.scale(scale, 0, 1)
        taken = listen("device", "launch")
        source.reenable(takeover=True)
        app.scale(scale, 0, 1)
        assert app.read()[0] == 4 and len(taken()) == 1
    """
    on_both(PRELUDE, script)


def test_a_finalize_without_waiting_does_not_harm_a_running_kernel(on_both):
    """NVIDIA forbids it, and we never do it. This shows what the wait of a takeover buys."""
    script = """
        listen("device", "completed")
        app.scale(app.compile(ptx(2, first=SLOW)), 0, 1)
        assert cupti.cuptiFinalize() == 0 and app.read()[0] == 2
    """
    on_both(PRELUDE, script)


def test_a_mapping_keeps_its_buffer_id_when_its_neighbour_goes(on_both):
    script = """
        from switchboard.sources.cuda._memory import region_at, region_from
        start = app.reserve(1 << 30, [0, 1, 2])
        ids = [region_at(start + at * PIECE, 4).memory.serial for at in range(3)]
        print("the buffer ids of three pieces:", ids)
        assert region_from(start + PIECE).memory.size == 3 * PIECE
        assert region_from(start + 3 * PIECE) is None
        with Watcher() as watcher:
            watcher.watch(start + 2 * PIECE, length=4, name="x")
            app.call("cuMemUnmap", start, PIECE)
            assert watcher.check() == []
            app.call("cuMemUnmap", start + 2 * PIECE, PIECE)
        assert [change.kind for change in watcher.changes] == ["freed"]
    """
    on_both(PRELUDE, script)


def test_a_forced_flush_names_the_kernel_that_is_running(on_both):
    """It also shows that a flush returns while the program waits for the device."""
    script = """
        import os, threading
        from support import wait_until
        from switchboard._native.tools.trace.stalls import handler_for
        from switchboard.tools.trace._record.stalls import reveal_stalls
        taken, seen = listen("device", "completed"), []
        board.register("device.stall", "unfinished", seen.append)
        board.register("device.stall", "question", switchboard.CHandler(*handler_for(b".", False)))
        scale, spin = app.compile(ptx(2)), app.compile(ptx(2, "spin", first=SPIN), "spin")
        app.scale(scale, 0, 1), app.scale(spin, 0, 1), app.scale(scale, 0, 1)
        app.status("cuStreamQuery", None)
        def wait():
            with app.current():
                app.call("cuCtxSynchronize")
        threading.Thread(target=wait, daemon=True).start()
        wait_until(lambda: reveal_stalls(".") or seen)
        assert [event.data.kernel for event in seen] == ["spin"] and len(taken()) == 1
        os._exit(0)
    """
    on_both(PRELUDE, script)


def test_a_nodes_record_has_the_id_of_its_clone_and_flushes_spare_a_capture(on_both):
    script = """
        scale, taken = app.compile(ptx(2)), listen("device", ["launch", "completed"])
        nodes = listen("device.graph", "node")
        app.scale(scale, 0, 1)
        with app.capturing() as stream:
            app.scale(scale, 0, 1, stream), time.sleep(0.3), app.scale(scale, 0, 1, stream)
        app.call("cuGraphDestroy", app.template), app.call("cuGraphLaunch", app.graph, None)
        assert board.collect()
        calls, events = {e.data.node_id: e.correlation for e in nodes()}, taken()
        captured = [e.correlation for e in events if e.name == "launch" and e.data.captured]
        replayed = [e.data.node_id for e in events if e.name == "completed" and e.data.graph_id]
        assert sorted(map(calls.get, replayed)) == captured and len(captured) == 2
    """
    on_both(PRELUDE, script)


def test_whether_a_flush_in_a_launchs_exit_returns_the_work_before_it(on_both):
    """If it does, a launch could fetch finished work without the thread `sb-flush`."""
    script = """
        scale, taken = app.compile(ptx(2)), listen("device", "completed")
        app.scale(scale, 0, 1), app.call("cuCtxSynchronize")
        flush = lambda event: statuses.append(cupti.cuptiActivityFlushAll(0))
        statuses = []
        board.register("device", "launch", flush, site=Site.EXIT, queued=False)
        app.scale(scale, 0, 1)
        print("kernels that had come by the end of the second launch:", len(early := taken()))
        assert statuses == [0] and board.collect() and len(early + taken()) == 2
    """
    on_both(PRELUDE, script)
