"""A program's own profiler beside the source. The stand-in makes the calls that Kineto makes."""

import pytest

# What the source uses of torch.autograd.profiler. test_graph_labels.py goes through the real one.
PRELUDE = """
        from types import SimpleNamespace
        profiler = sys.modules["torch.autograd.profiler"] = SimpleNamespace(
            _prepare_profiler=lambda config, activities: cupti.lib.kineto_start(),
            _disable_profiler=lambda: (cupti.lib.kineto_stop(), "results")[1],
        )
        def profile(launches):
            before = cupti["kineto_kernels"]
            profiler._prepare_profiler(None, [SimpleNamespace(name="CUDA")])
            for _ in range(launches):
                app.scale(scale, 0, 1)
            app.call("cuCtxSynchronize")
            assert profiler._disable_profiler() == "results"
            return cupti["kineto_kernels"] - before
        tool, scale = board.subscriber("tool"), app.load(two)
"""


@pytest.mark.slow_native
@pytest.mark.parametrize("subscribes", [1, 0], ids=["older", "newer"])
@pytest.mark.parametrize("version", [0, 130001], ids=["13.5", "13.0"])
def test_both_get_their_kernels_and_the_gap_is_reported(run, version, subscribes):
    script = f"""
        cupti["kineto_subscribes"], taken = {subscribes}, listen("device", ["launch", "completed"])
        for launches in 2, 3:
            app.scale(scale, 0, 1)
            assert profile(launches) == launches
            app.scale(scale, 0, 1)
            assert board.collect()
            events = taken()
            assert [event.name for event in events] == ["launch", "completed"] * 2
            assert abs(events[3].data.start_ns - events[2].time_ns) < 10**11
        assert cupti["kineto_foreign_buffers"] == cupti["unsafe_finalizations"] == 0
        assert any("while the program's own torch.profiler" in gap for gap in tool.gaps())
        board.finalize()
        assert board.attach("cuda").status.dropped == 0
    """
    run(PRELUDE + script, version)


@pytest.mark.parametrize(
    ("version", "setting", "cause"),
    [(0, "os.environ['TEARDOWN_CUPTI'] = '0'", "TEARDOWN_CUPTI is set"), (23, "", "CUDA 12.6")],
)
def test_it_stays_away_where_a_finalize_is_not_safe(run, version, setting, cause):
    script = f"""
        {setting}
        taken = listen("device", "launch")
        assert profile(2) == 2 == profile(2) and not board.attach("cuda").status.handle
        assert any("after the program's own" in gap and {cause!r} in gap for gap in tool.gaps())
    """
    run(PRELUDE + script, version)


def test_an_idle_source_leaves_cupti_alone_and_clears_it_once_someone_listens(run):
    script = """
        cupti["kineto_subscribes"] = 0
        board.attach("cuda")
        assert profile(1) == 1 and cupti["initialized"] and tool.gaps() == []
        taken = listen("device", ["launch", "completed"])
        app.scale(scale, 0, 1)
        assert board.collect() and cupti["finalizations"] == 2
        launch, completed = taken()
        assert completed.data.end_ns - completed.data.start_ns == 2000
        assert abs(completed.data.start_ns - launch.time_ns) < 10**11
    """
    run(PRELUDE + script)


def test_it_does_not_attach_under_a_profile_that_is_running(run):
    script = """
        def _prepare_trace():  # PyTorch's method, in which CUDA may start
            board.attach("cuda")
        for profiler._is_profiler_enabled in False, True:
            with pytest.raises(switchboard.SourceError, match="torch.profiler is running"):
                board.attach("cuda") if profiler._is_profiler_enabled else _prepare_trace()
    """
    run(PRELUDE + script)


def test_a_tool_that_takes_the_records_unannounced_is_reported_and_keeps_its_buffers(run):
    script = """
        cupti["kineto_subscribes"], cupti["stalled"] = 0, 1
        cupti.lib.kineto_start(), app.scale(scale, 0, 1)  # Its buffer is now with CUPTI.
        taken, other = listen("device", "completed"), threading.Thread(target=cupti.launch)
        other.start(), other.join()  # And so is one of ours.
        cupti["stalled"] = 0
        cupti.lib.cuptiActivityFlushAll(1)  # The stand-in's Kineto still has a pointer to its own.
        assert board.attach("cuda").status.dropped == 1
        cupti["stalled"] = 1
        app.scale(scale, 0, 1), cupti.lib.kineto_start()
        finalize_while_stalled(board)
        assert any("another profiler took" in gap for gap in tool.gaps())
    """
    run(PRELUDE + script, 130001)
