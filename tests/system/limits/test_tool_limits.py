"""The watcher's and the kernel tools' limits, each at its edge and past it."""

import shutil
import textwrap

import pytest
from support import TESTS
from support.capped import run_capped

pytestmark = pytest.mark.slow

PRELUDE = """
import os, sys, numpy as np, pytest
from switchboard import ArgumentValueError, LimitError
from switchboard.tools.kernels import *
from switchboard.tools.watch import Watcher
os.chdir(sys.argv[1])
"""
DEVICE = """
import pyopencl as cl
from support.opencl import Device
job = Device()
bump = job.kernels("kernel void bump(global int *x) { ++*x; }")["bump"]
"""


@pytest.fixture
def run(tmp_path):
    def run(script, device=False, **caps):
        script = PRELUDE + DEVICE * device + textwrap.dedent(script)
        return run_capped(script, tmp_path, POCL_MAX_PTHREAD_COUNT="2", **caps)

    return run


def test_a_watchs_name_and_the_changes_that_are_kept(run):
    script = """
        values, heard = np.zeros(1), []
        with Watcher(on_change=lambda change: heard.append(None)) as watcher:
            with pytest.raises(LimitError, match="limit is 64"):
                watcher.watch(values, name="n" * 65)
            watcher.watch(values, name="n" * 64)
            for _ in range(100_001):
                values += 1
                watcher.check()
        assert (len(watcher.changes), watcher.changes[-1].new, len(heard)) == (1e5, 1e5, 100_001)
    """
    assert "only the first 100000 changes" in run(script, seconds=60).stderr


@pytest.mark.unsanitized
def test_a_target_too_large_to_copy(run):
    run("""
        import mmap
        with pytest.raises(LimitError, match="no memory for a copy of 'huge'"):
            Watcher().watch(mmap.mmap(-1, 1 << 30, prot=mmap.PROT_READ), name="huge")
    """)


@pytest.mark.pyopencl
def test_reads_that_wait_for_a_user_event(run):
    script = """
        buffer, gate = job.buffer(np.zeros(128 << 20, np.uint8)), cl.UserEvent(job.context)
        with Watcher() as watcher:
            watcher.watch(buffer, name="buffer")
            for _ in range(6):
                bump(job.queue, (1,), None, buffer, wait_for=[gate])
            gate.set_status(cl.command_execution_status.COMPLETE)
        assert [(c.culprit, c.new) for c in watcher.changes] == [
            ("bump", 1), ("bump", 2), ("bump", 3), ("bump", 4), (None, 6),
        ]
    """
    run(script, device=True, megabytes=2600, seconds=60)


def test_names_numbers_and_shapes(run):
    run("""
        profile(kernel="k" * 65536, launch=",".join("1" * 1024), nth=[1] * 1024)
        dump("d", args={0: f"u8[{','.join('1' * 32)}]"})
        for options in (
            {"kernel": "k" * 65537}, {"kernel": ["k"] * 1025}, {"launch": ",".join("1" * 1025)},
            {"nth": iter(lambda: 1, 0)},
        ):
            with pytest.raises(LimitError, match="65536|1024"):
                profile(**options)
        with pytest.raises(ArgumentValueError, match="up to 32 sizes"):
            dump("d", args={0: f"u8[{','.join('1' * 33)}]"})
    """)


def test_a_manifest(run, tmp_path):
    shutil.copytree(TESTS / "data/dump-format-1", tmp_path / "d")
    run("""
        from pathlib import Path
        path = Path("d/manifest.json")
        path.write_bytes(path.read_bytes().ljust(4 << 20))
        assert load("d").index == 3
        for size in ((4 << 20) + 1, 1 << 40):
            os.truncate(path, size)
            with pytest.raises(DumpError, match="limit of 4 MiB"):
                load("d")
        path.write_text("[" * (4 << 20))
        with pytest.raises(DumpError, match="nested too deeply"):
            load("d")
    """)


def test_a_file_of_code(run):
    making = "open('k.bin', 'w').truncate({}); tool = lambda: replace({{'k': 'k.bin'}})\n"
    run(making.format(1 << 30) + "tool()", megabytes=1536, seconds=30)
    run(making.format((1 << 30) + 1) + "pytest.raises(LimitError, tool).match('1 GiB')")


@pytest.mark.pyopencl
def test_the_launches_that_are_dumped_and_profiled(run):
    script = """
        buffer = job.buffer(np.zeros(1, np.int32))
        with dump("d") as dumping, profile() as profiling:
            for _ in range(101):
                bump(job.queue, (1,), None, buffer)
        assert len(dumping.paths) == profiling.profiles[0].launches == 100
        assert job.read(buffer, np.int32) == 101
    """
    errors = run(script, device=True, megabytes=1024, seconds=60).stderr
    assert errors.count("stops at launch 100 (bump), at the limit of 100") == 2


def test_the_samplers_threads_and_samples(run):
    script = """
        import signal, threading, time
        from switchboard._native.sources.opencl import sampler
        for others, is_sampled in ((1023, True), (1024, False)):
            assert sampler.prepare([1 << 23] * others + [threading.get_native_id()])
            thread = threading.Thread(target=sampler.run)
            thread.start()
            until = time.thread_time() + (20 if is_sampled else 0.3)
            while time.thread_time() < until and not sampler.addresses():
                pass
            sampler.stop()
            thread.join()
            assert bool(sampler.addresses()) == is_sampled
        sampler.prepare([])
        for _ in range((1 << 20) + 1):
            signal.raise_signal(signal.SIGRTMAX - 2)
        assert len(sampler.addresses()) == 1 << 20
    """
    run(script, seconds=60)
