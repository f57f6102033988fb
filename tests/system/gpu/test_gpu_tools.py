"""The watcher and the kernel tools on a real GPU, with CUDA C and with Triton."""

import shutil
import subprocess
import textwrap

import pytest
from support import TESTS

PRELUDE = """
import ctypes, sys, pytest, torch
from support.cuda import imported, skip
from switchboard.tools.kernels import *
from switchboard.tools.watch import Watcher
sys.path.append(sys.argv[1])
kernels = ctypes.CDLL(sys.argv[1] + "/kernels.so")
def multiply(x, last):
    assert kernels.run_multiply(ctypes.c_void_p(x.data_ptr()), last) == 0
def with_triton(x, factor=2):
    from triton_kernels import multiply
    return multiply[(1,)](x, factor)
x = torch.ones(128, device="cuda")
"""
TRITON = """
import triton, triton.language as tl
@triton.jit
def multiply(x, FACTOR: tl.constexpr):
    tl.store(x + tl.arange(0, 128), FACTOR * tl.load(x + tl.arange(0, 128)))
"""
# Each gives `launch`, and leaves the same kernel with a factor of 3 in the file `three`.
LANGUAGES = {
    "cuda": """
        launch, three = lambda: multiply(x, 127), sys.argv[1] + "/three.cubin"
    """,
    "triton": """
        launch, three = lambda: with_triton(x), "three.cubin"
        with open(three, "wb") as file:
            file.write(with_triton(x.clone(), 3).asm["cubin"])
    """,
}


@pytest.fixture(scope="module")
def built(gpu, tmp_path_factory):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    folder = tmp_path_factory.mktemp("kernels")
    nvcc = ["nvcc", "-arch=native", "-lineinfo", TESTS / "support/native/cuda_kernels.cu", "-o"]
    subprocess.run([*nvcc, folder / "kernels.so", "-shared", "-Xcompiler", "-fPIC"], check=True)
    subprocess.run([*nvcc, folder / "three.cubin", "-cubin", "-DFACTOR=3"], check=True)
    (folder / "triton_kernels.py").write_text(TRITON)
    return folder


@pytest.fixture
def run(on_gpu, built):
    return lambda *parts: on_gpu(PRELUDE + "".join(map(textwrap.dedent, parts)), built)


def test_a_kernel_that_overruns_inside_the_caching_allocator(run):
    run("""
        neighbour = torch.ones(128, device="cuda")
        assert neighbour.data_ptr() == x.data_ptr() + 512
        with Watcher() as watcher:
            watcher.watch(neighbour, name="neighbour")
            multiply(x, 127), multiply(x, 128), neighbour.add_(1)
        overrun, added = watcher.changes
        assert (overrun.culprit, overrun.overrun) == ("multiply(float*, int)", True)
        assert (overrun.element, overrun.old, overrun.new) == ((0,), 1, 2)
        assert (added.operator, added.overrun) == ("aten.add_.Tensor", False)
    """)


def test_a_watch_survives_a_capture_and_names_the_replay(run):
    run("""
        graph = torch.cuda.CUDAGraph()
        with Watcher() as watcher:
            watcher.watch(x, name="x")
            with torch.cuda.graph(graph):
                x.add_(1)
            graph.replay()
        assert [(change.culprit, change.new) for change in watcher.changes] == [("<graph>", 2)]
    """)


@pytest.mark.parametrize("language", LANGUAGES)
def test_replacing_changes_the_matched_launches_only(run, language):
    script = """
        with replace({"multiply": three}, nth=2):
            launch(), launch(), launch()
        assert x.tolist() == [12] * 128
    """
    run(LANGUAGES[language], script)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_dump_replays_in_a_fresh_process_and_a_wrong_candidate_is_caught(run, language):
    dumping = """
        with dump("dumps", kernel="multiply", args={0: "f32[128]"}) as tool:
            launch()
        assert x.tolist() == load(tool.paths[0])[0].after.tolist() == [2] * 128
        tool.paths[0].rename("dump")
    """
    run(LANGUAGES[language], dumping)
    run(LANGUAGES[language], "assert replay('dump').matches > replay('dump', code=three).matches")


def test_the_slow_load_is_at_the_top_or_the_reason_is_given(run):
    run("""
        chain = torch.arange(32, dtype=torch.int32, device="cuda")
        with Profiler() as profiler:
            found = profiler.profile(
                lambda: kernels.run_chase(ctypes.c_void_p(chain.data_ptr()), 100_000)
            )
        assert found.device_ns > 1e6 and chain.tolist() == list(range(32))
        if "not permitted" in (found.reason or ""):
            skip(found.reason)
        top = found.instructions[0]  # a warp stalls at the instruction that needs the load
        assert max(top.stalls, key=top.stalls.get) == "long_scoreboard" and top.disassembly
    """)


def test_a_tensor_in_an_expandable_segment_is_dumped_and_watched(run):
    run("""
        torch.cuda.memory._set_allocator_settings("expandable_segments:True")
        first, big = (torch.ones(16 << 20, device="cuda") for _ in range(2))
        with Watcher() as watcher, dump("dumps", kernel="multiply", args={0: "f32[128]"}) as tool:
            watcher.watch(big[:128], name="big")
            del first
            torch.cuda.empty_cache()
            multiply(big, 127)
        assert [(change.kind, change.count) for change in watcher.changes] == [("changed", 128)]
        assert load(tool.paths[0])[0].after.tolist() == [2] * 128 and replay(tool.paths[0]).matches
    """)


@pytest.mark.parametrize(
    "making",
    [
        'y = imported("cupy").ones((2, 64), "f4"); address = y.data.ptr',
        'y = imported("jax").numpy.ones((2, 64), "f4"); address = y.unsafe_buffer_pointer()',
    ],
    ids=["cupy", "jax"],
)
def test_another_librarys_array_is_a_target(run, making):
    script = """
        with Watcher() as watcher:
            watcher.watch(y, name="y")
            assert kernels.run_multiply(ctypes.c_void_p(address + 4 * 65), 0) == 0
        assert [(change.element, change.new) for change in watcher.changes] == [((1, 1), 2)]
    """
    run(making, script)


def test_a_collective_of_one_thread_does_not_hold_up_the_watcher(run):
    run("""
        torch.cuda.device_count() > 1 or skip("needs two devices")
        ranks = [x, x.to("cuda:1")]
        torch.cuda.nccl.all_reduce(ranks)
        with Watcher() as watcher:
            for at, rank in enumerate(ranks):
                watcher.watch(rank, name=str(at))
            torch.cuda.nccl.all_reduce(ranks)
        assert [(c.new, c.culprit[:4]) for c in watcher.changes] == [(4, "nccl")] * 2
    """)
