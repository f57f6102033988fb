"""What the binding adds to one CUDA call, measured on the tests' stand-in for CUPTI."""

import ctypes
import shutil
import time

import pytest
from support.nvidia import StandIn, build_stand_in

from switchboard import ALL, CHandler


def test_c_handler(race, natives, board, tmp_path):
    if shutil.which("nvidia-smi"):
        pytest.skip("test_cuda.py measures the real one here")
    cupti = StandIn(build_stand_in(tmp_path, 13, "-O2"))
    board.attach("cuda")

    def one_call():
        start = time.perf_counter_ns()
        cupti.launch(5000)  # a runtime call and a driver call each
        return (time.perf_counter_ns() - start) / 10_000

    def ours():
        with board.subscriber("bench") as tool:
            for domain in ("cuda.driver", "cuda.runtime"):
                tool.register(domain, ALL, CHandler(natives.loops.nothing))
            return one_call()

    def bare():
        handle = ctypes.c_void_p()
        assert cupti.lib.cuptiSubscribe(ctypes.byref(handle), natives.loops.nothing, None) == 0
        assert [cupti.lib.cuptiEnableDomain(1, handle, domain) for domain in (1, 2)] == [0, 0]
        elapsed = one_call()
        cupti.lib.cuptiUnsubscribe(handle)
        return elapsed

    race("CUDA call on the stand-in, C handler", ours, ("a bare subscriber", bare))
