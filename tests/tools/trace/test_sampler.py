"""Sampling a real process, by each of the two readers."""

import os
import subprocess
import sys
import time

import pytest
from support import PATIENCE

from switchboard.tools.trace import _sampler
from switchboard.tools.trace._sampler import Sampler, read_samples
from switchboard.tools.trace._stacks import StacksError, StacksTimeoutError, StacksUnavailableError

_WAITS = """\
import sys
def upload():
    [(print(flush=True), sys.stdin.read()) for _ in [0]]
upload()
"""


def refuse(error):
    def read(*arguments):
        raise error

    return read


def sampled(folder):
    (folder / "app.py").write_text(_WAITS)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    deadline = time.monotonic() + PATIENCE

    def has_enough(seconds):
        assert time.monotonic() < deadline, "no sample came"
        time.sleep(0.01)
        return len(read_samples(str(folder)).samples) >= 3

    with subprocess.Popen([sys.executable, folder / "app.py"], **pipes) as child:
        child.stdout.readline()
        sampler = Sampler(str(folder), (), lambda: {child.pid: str(folder)})
        sampler.run(has_enough)
    return read_samples(str(folder))


@pytest.mark.parametrize("py_spy_fails", [False, True])
def test_the_programs_line_is_found(tmp_path, monkeypatch, py_spy_fails):
    monkeypatch.chdir(tmp_path)
    if py_spy_fails:
        monkeypatch.setattr(_sampler, "read_stacks_quickly", refuse(StacksError("denied")))
    found = sampled(tmp_path)
    assert {each.own for each in found.samples} == {("app.py", 3, "upload")}
    assert found.problem is None and len(found.births) == 1


def test_reads_give_way_until_other_programs_starve_one(tmp_path, monkeypatch):
    asked, really_read = [], _sampler.read_stacks_quickly

    def read(pid, gives_way):
        assert os.sched_getscheduler(0) != os.SCHED_IDLE  # or it could be starved with the GIL
        asked.append(gives_way)
        if gives_way:
            raise StacksTimeoutError("timed out")
        return really_read(pid, gives_way)

    monkeypatch.setattr(_sampler, "read_stacks_quickly", read)
    assert {each.own.function for each in sampled(tmp_path).samples} == {"upload"}
    assert asked[:2] == [True, False]


def test_a_starved_reader_is_given_up_without_waiting_for_its_death(monkeypatch):
    """This one never answers, and outlasts its kill as one that gets no core does."""
    pipes, kills = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}, []
    with subprocess.Popen(["cat"], **pipes) as reader:
        monkeypatch.setattr(subprocess, "Popen", lambda *arguments, **options: reader)
        monkeypatch.setattr(reader, "kill", lambda: kills.append(reader.pid))
        with reader.stdin:
            reader.stdin = None  # so that `communicate` leaves it open
            with pytest.raises(StacksTimeoutError):
                _sampler.read_stacks_quickly(os.getpid(), True)
            assert kills == [reader.pid] and os.sched_getscheduler(reader.pid) == os.SCHED_IDLE


def test_a_refusal_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(_sampler, "read_stacks_quickly", refuse(StacksError("denied")))
    monkeypatch.setattr(_sampler.StackReader, "read", refuse(StacksUnavailableError("forbidden")))
    found = sampled(tmp_path)
    assert (found.samples, found.problem) == ([], "forbidden")
