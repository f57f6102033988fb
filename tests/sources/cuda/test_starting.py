"""CUPTI is left alone until the program starts CUDA, in each of its processes."""

import pytest
from support import run_python

# As PyTorch: its import maps the libraries, and does not start CUDA.
FRAMEWORK = """
import ctypes, os
library = ctypes.{}(os.environ["LIBRARY"])
def work(count):
    library.cuInit(0)
    library.launch(ctypes.c_long(count))
    early = [ctypes.c_int.in_dll(library, n).value for n in ("uses_before_cuda", "illegal_calls")]
    os.write(1, b"%d " % sum(early))
"""


@pytest.fixture
def trace(cli, library):
    def trace(script, loader="CDLL"):
        cli.environment["LIBRARY"] = str(library())
        (cli.folder / "cupy.py").write_text(FRAMEWORK.format(loader))
        done = cli.trace(script)
        done.counts = [
            sorted(pids.count(pid) for pid in set(pids))
            for category in ("device", "device.completed")
            for pids in [[event["pid"] for event in cli.events(cat=category)]]
        ]
        return done

    return trace


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_that_starts_cuda_is_traced(trace, method):
    done = trace(f"""
        import cupy, multiprocessing
        if __name__ == "__main__":
            child = multiprocessing.get_context({method!r}).Process(target=cupy.work, args=[2])
            child.start(), child.join()
            cupy.work(3)
    """)
    assert (done.counts, done.out) == ([[2, 3]] * 2, "0 0 ") and "Not recorded" not in done.err


@pytest.mark.parametrize("has_context", [False, True])
def test_a_start_that_keeps_the_gil_beside_other_threads_is_heard_from_the_next_call(
    trace, has_context
):
    """Only a context can have done any work, and a query such as `is_available` makes none."""
    script = f"""
        threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        import cupy
        if {has_context}:  # The stand-in lets it come first, as if that one call had made it.
            cupy.library.cuDevicePrimaryCtxRetain(cupy.ctypes.c_buffer(8), 1)
        cupy.work(3)
    """
    done = trace(script, "PyDLL")
    assert (done.counts, done.out) == ([[3]] * 2, "0 ")
    assert ("first calls are missing" in done.err) == has_context


def test_under_another_tools_injection_it_attaches_at_the_import(cli, trace):
    cli.environment["CUDA_INJECTION64_PATH"] = "/another/tool.so"
    assert trace("import cupy; cupy.work(3)").counts == [[3]] * 2


@pytest.mark.parametrize("version", [0, 23], ids=["13.5", "12.5"])
def test_an_attached_source_lives_on_in_a_child_forked_before_cuda_started(library, version):
    script = """
        import os, sys, switchboard
        from support.cuda import listen
        from support.nvidia import StandIn
        cupti, taken = StandIn(sys.argv[1]), listen("device", ["launch", "completed"])
        child = os.fork()
        cupti.launch()
        assert switchboard.default().collect() and len(taken()) == 2
        assert cupti["finalizations"] == 1  # so that none of CUPTI's threads crossed the fork
        assert not child or os.waitpid(child, 0)[1] == 0
    """
    run_python(script, library(version))
