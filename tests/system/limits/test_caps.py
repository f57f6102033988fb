"""The caps themselves bite."""

import signal

import pytest
from support.capped import command_capped, run_capped


@pytest.mark.unsanitized
def test_memory_is_capped():
    assert "MemoryError" in run_capped("bytearray(600 << 20)", status=1).stderr
    run_capped("bytes(600 << 20)", megabytes=2000)


def test_time_is_capped():
    run_capped("while True: pass", seconds=1, status=-signal.SIGKILL)


def test_the_command_runs_under_the_default_caps(tmp_path):
    assert "No such file" in command_capped("report", tmp_path / "absent", status=2).stderr
