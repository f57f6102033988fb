"""A program that we did not write gives the same result under the tracer."""

import subprocess
import sys

import pytest
from support import TESTS

pytest.importorskip("torch")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.unsanitized,
]  # it takes minutes there, and adds no native path


def test_a_transformers_model_loads_and_generates_the_same_tokens(cli):
    program = TESTS / "support/programs/generate.py"
    plain = subprocess.check_output([sys.executable, program], text=True)
    assert cli("trace", "-o", "run.json", "--source", "torch", program).out == plain
    assert len(plain.split()) == 24 and cli.events(name="aten.addmm.default")
