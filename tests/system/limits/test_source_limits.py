"""The rows of docs/reference/limits.md for the sources, at and just past each."""

from support.capped import run_capped
from support.nvidia import build_stand_in


def test_nvtx_pushes():
    run_capped("""
        import switchboard
        board, seen = switchboard.default(), []
        board.attach("nvtx")
        board.register("nvtx", "range", lambda event: seen.append(int(event.data.message)))
        import nvtx
        for depth in 4096, 4097, 100_000:
            tool = board.subscriber("tool")
            for number in range(depth):
                nvtx.push_range(str(number))
            for _ in range(depth):
                nvtx.pop_range()
            assert board.flush(None) and seen == [*range(4096), *reversed(range(4096))]
            missed = [int(gap.split()[1]) for gap in tool.gaps()]
            assert missed == [depth - 4096] * (depth > 4096), tool.gaps()
            seen.clear()
    """)


def test_cuda_calls_in_progress_on_a_thread(tmp_path):
    script = """
        import ctypes, sys, switchboard
        cupti, board, seen = ctypes.CDLL(sys.argv[1]), switchboard.default(), []
        board.attach("cuda")
        board.register("cuda.driver", "cuCtxSynchronize", lambda e: seen.append(e.site.name))
        id = board.domain("cuda.driver")["cuCtxSynchronize"].id

        def nest(depth):
            tool = board.subscriber("tool")
            for site, order in enumerate([range(depth), reversed(range(depth))]):
                for number in order:
                    cupti.api(1, id, site, b"cuCtxSynchronize", number + 1, None, None, 0)
            assert board.flush(None)
            counts = seen.count("ENTER"), seen.count("EXIT")
            counts += (sum("16 were open" in gap for gap in tool.gaps()),)
            seen.clear()
            return counts

        counts = [nest(16), nest(17), nest(16)]
        assert counts == [(16, 16, 0), (16, 0, 1), (16, 16, 0)], counts
    """
    run_capped(script, build_stand_in(tmp_path))


def test_opencl_loaders(libraries):
    script = """
        import ctypes, sys, switchboard
        from switchboard.sources.opencl import _LAYER as LAYER
        loader, layer = ctypes.CDLL(sys.argv[1]), ctypes.CDLL(str(LAYER))
        loader.join.restype = ctypes.c_void_p
        join = lambda: bool(loader.join(layer.clInitLayer, 150, ctypes.byref(ctypes.c_uint32())))
        assert all(join() for _ in range(8))
        board = switchboard.default()
        board.attach("opencl")
        assert board.subscriber("early").gaps() == [] and not join()
        for tool in "next", "later":
            assert "all calls through 1 of its loaders" in board.subscriber(tool).gaps()[0]
    """
    run_capped(script, libraries("opencl_loader.c"))
