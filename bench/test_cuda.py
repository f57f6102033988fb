"""A transformer layer's training step on a GPU: `make bench-gpu`."""

import ctypes
import shutil
import time
from contextlib import contextmanager
from statistics import median

import pytest

import switchboard
from switchboard import ALL, CHandler
from switchboard.tools.trace import record

DOMAINS = "cuda.driver", "cuda.runtime"
MEDIANS = {"rounds": 15, "statistic": median}


class Rig:
    def __init__(self, torch):
        self._synchronize = torch.cuda.synchronize
        self._layer = torch.nn.TransformerEncoderLayer(256, 4, 1024).cuda()
        self._optimizer = torch.optim.Adam(self._layer.parameters())
        self._batch = torch.ones(64, 8, 256, device="cuda")
        self.untouched = [self.step() for _ in range(20)][5:]  # CUPTI has never run yet
        self.board = switchboard.default()
        self.source = self.board.attach("cuda")

    def step(self):
        times = []
        for _ in range(20):
            start = time.perf_counter_ns()
            self._optimizer.zero_grad()
            self._layer(self._batch).sum().backward()
            self._optimizer.step()
            self._synchronize()
            times.append(time.perf_counter_ns() - start)
        return median(times)

    def step_with(self, handler):
        with self.board.subscriber("bench") as tool:
            for domain in DOMAINS:
                tool.register(domain, ALL, handler)
            return self.step()

    def step_finalized(self):
        self.board.register(DOMAINS[0], ALL, print).remove()
        with self.source.suspended():
            return self.step()

    def step_beside(self, callback):
        with self._subscribed(callback):
            return self.step()

    @contextmanager
    def _subscribed(self, callback):
        cupti, handle = ctypes.CDLL(self.source.status.library), ctypes.c_void_p()
        if self.source.status.shared:  # CUPTI refuses a mix of its old calls and its new ones
            asked = (ctypes.c_size_t * 5)(40, 0, 0, 0, 1)
            assert cupti.cuptiSubscribe_v2(ctypes.byref(handle), callback, None, asked) == 0
        else:
            assert cupti.cuptiSubscribe(ctypes.byref(handle), callback, None) == 0
        assert [cupti.cuptiEnableDomain(1, handle, domain) for domain in (1, 2)] == [0, 0]
        yield
        assert cupti.cuptiUnsubscribe(handle) == 0


@pytest.fixture(scope="module")
def rig():
    if not shutil.which("nvidia-smi"):
        pytest.skip("needs an NVIDIA GPU")
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU, and a CUDA build of PyTorch")
    return Rig(torch)


def test_c_handler(race, natives, rig):
    bare = ctypes.CDLL(f"{natives.folder}/bare_subscriber.so").bare
    handler = CHandler(natives.loops.nothing)
    peer = "a bare subscriber", lambda: rig.step_beside(bare)
    race("GPU step, C handler", lambda: rig.step_with(handler), peer, **MEDIANS)


def test_queued(race, rig):
    """Both figures are the time added to a step."""
    plain, types = median(rig.untouched), [ctypes.c_void_p, ctypes.c_int, ctypes.c_int]
    callback = ctypes.CFUNCTYPE(None, *types, ctypes.c_void_p)(lambda *arguments: None)
    peer = "a ctypes callback", lambda: rig.step_beside(callback) - plain
    race("GPU step, queued", lambda: rig.step_with(lambda event: None) - plain, peer, **MEDIANS)
    assert rig.board.stats().dropped == 0


def test_finalized(race, rig):
    peer = "no CUPTI", iter(rig.untouched).__next__
    race("GPU step, finalized", rig.step_finalized, peer, **MEDIANS)


def test_traced(race, rig, tmp_path):
    """Both figures are the time added to a step."""
    import torch

    def ours():
        with record(tmp_path / "run.json", sources=["cuda"]):
            return rig.step() - median(rig.untouched)

    def theirs():
        activities = [torch.profiler.ProfilerActivity.CUDA]
        with rig.source.suspended(takeover=True), torch.profiler.profile(activities=activities):
            elapsed = rig.step()
        rig.board.attach("cuda", takeover=True)  # the profiler has kept the subscription
        return elapsed - median(rig.untouched)

    race("GPU step, traced", ours, ("torch.profiler", theirs), **MEDIANS)
