"""What the tools read of a device's memory, and when they wait for it."""


def test_only_the_mapped_part_of_a_reservation_is_dumped(run):
    run("""
        start = app.reserve(16 << 30, [0, 2, 3, 4])
        across = start + 4 * PIECE - 8
        app.write(np.ones(4, np.float32), across)
        with dump("dumps") as tool:
            app.scale(app.load(two), 0, 4, at=across)
        found = load(tool.paths[0], args={0: "f32[4]"})[0]
        assert (found.offset, found.after.tolist()) == (2 * PIECE - 8, [2] * 4)
        assert np.load(tool.paths[0] / "memory-0.after.npy").nbytes == 3 * PIECE
        assert replay(tool.paths[0]).matches
    """)


def test_a_shape_bounds_what_is_dumped_of_a_pool(run):
    done = run("""
        inside = app.get("cuMemAlloc_v2", 1 << 30) + (1 << 29) + 260
        app.write(np.ones(4, np.float32), inside)
        with dump("dumps", args={0: "f32[4]"}, max_bytes=1 << 20) as tool:
            app.scale(app.load(two), 0, 4, at=inside)
        found = load(tool.paths[0])[0]
        assert (found.offset, found.after.tolist()) == ((1 << 29) + 260, [2] * 4)
        assert np.load(tool.paths[0] / "memory-0.after.npy").nbytes == 20  # as it was aligned
        assert replay(tool.paths[0]).matches
        with pytest.raises(KernelToolError, match="shapes"), dump("more", max_bytes=1 << 20):
            app.scale(app.load(two), 0, 4, at=inside)
    """)
    assert "dumping stops" in done.stderr


def test_a_watch_in_a_reservation_lives_as_long_as_its_own_pieces(run):
    run("""
        start, scale = app.reserve(16 << 30, [0, 1, 2]), app.load(two)
        across = start + 2 * PIECE - 8
        app.write(np.ones(4, np.float32), across)
        with Watcher() as watcher:
            with pytest.raises(ValueError, match="8 bytes past the end"):
                watcher.watch(start + 3 * PIECE - 8, length=16, name="over")
            watcher.watch(across, length=16, name="x", dtype="f4")
            app.call("cuMemUnmap", start, PIECE)
            app.scale(scale, 3, 1, at=across)
            app.call("cuMemUnmap", start + 2 * PIECE, PIECE)
        found = [(change.kind, change.element) for change in watcher.changes]
        assert found == [("changed", (3,)), ("freed", None)]
    """)


def test_the_watcher_waits_only_where_a_watch_can_be_reached(run):
    run("""
        other, pinned = Program(1), app.get("cuMemHostAlloc", 4, 0)
        host = np.ctypeslib.as_array((ctypes.c_float * 1).from_address(pinned))
        scale, host[0] = other.load(two), 1
        board.attach("cuda")
        with Watcher() as watcher:
            watcher.watch(host, name="host")
            cupti["waits"] = 0
            other.scale(scale, 0, 1)
            assert cupti["waits"] == 0
            watcher.watch(app.address, length=4, name="peer")
            other.scale(scale, 0, 1, at=pinned), other.scale(scale, 0, 1, at=app.address)
        assert [(c.name, c.launch, c.overrun) for c in watcher.changes] == [
            ("host", 1, False), ("peer", 2, False)
        ]
    """)


def test_a_collective_of_one_thread_is_checked_after_its_whole_group(run):
    done = run("""
        ranks, name = [app, Program(1)], "ncclDevKernel_AllReduce"
        with Watcher() as watcher:
            for rank in ranks:
                watcher.watch(rank.address, length=4, name=str(rank.device), dtype="f4")
            for rank in ranks * 2:
                with rank.current():
                    rank.scale(rank.compile(ptx(2, name), name), 0, 1)
            ranks[1].scale(ranks[1].load(three), 0, 1)
        assert sorted((c.name, c.launch, c.new) for c in watcher.changes) == [
            ("0", 0, 2), ("0", 2, 4), ("1", 1, 2), ("1", 3, 4), ("1", 4, 12)
        ]
    """)
    assert done.stderr == ""


def test_the_watcher_names_a_fill(run):
    run("""
        with Watcher() as watcher:
            watcher.watch(app.address, length=4, name="x")
            app.call("cuMemsetD8Async", app.address, 7, 2, None)
        assert [(c.culprit, c.count, c.new, c.overrun) for c in watcher.changes] == [
            ("fill", 2, 7, False)
        ]
    """)


ARRAYS = """
        sys.modules["cupy"] = type(sys)("cupy")
        class Array:  # as version 3 of the CUDA Array Interface has it
            def __init__(self, first, shape, **more):
                self.__cuda_array_interface__ = {
                    "shape": shape, "typestr": "<f4", "data": (first, False), "version": 3, **more
                }
        scale = app.load(two)
"""


def test_an_array_with_the_cuda_array_interface_is_a_target(run):
    script = """
        with Watcher() as watcher:
            watcher.watch(Array(app.address, (2, 4), strides=None), name="rows")
            watcher.watch(Array(app.address + 1020, (4,), strides=(-8,)), name="backwards")
            for first in 6, 254, 253:
                app.scale(scale, first, 1)
            for bad, cause in [
                (Array(0, (0,)), "empty"), (Array(app.address, (257,)), "4 bytes past the end"),
                (Array(app.address, (1,), mask=object()), "mask"),
            ]:
                with pytest.raises(ValueError, match=cause):
                    watcher.watch(bad, name="bad")
        assert [(c.name, c.element, c.new, c.launch) for c in watcher.changes] == [
            ("rows", (1, 2), 2, 0), ("backwards", (1,), 2, 2)
        ]
    """
    run(ARRAYS + script)


def test_a_jax_array_is_a_target_until_it_is_donated(run):
    script = """
        class Device:
            platform = "gpu"
        class Jax:  # whose interface refuses some types
            shape, dtype, gone, shards = (2,), np.dtype("f2"), 0, 1
            @property
            def __cuda_array_interface__(self):
                raise AttributeError("not supported for BF16 buffers")
            devices = lambda self: {Device() for _ in range(self.shards)}
            unsafe_buffer_pointer = lambda self: app.address
            is_deleted = lambda self: self.gone
        sys.modules["jax"] = type(sys)("jax")
        sys.modules["jax"].Array, x = Jax, Jax()
        with Watcher() as watcher:
            watcher.watch(x, name="x")
            app.scale(scale, 0, 1)
            x.gone = True
            watcher.check()
            with pytest.raises(ValueError, match="deleted"):
                watcher.watch(x, name="deleted")
            x.gone, x.shards = False, 2
            with pytest.raises(TypeError, match="addressable_shards"):
                watcher.watch(x, name="sharded")
        found = [(change.kind, change.element) for change in watcher.changes]
        assert found == [("changed", (1,)), ("freed", None)]
    """
    run(ARRAYS + script)
