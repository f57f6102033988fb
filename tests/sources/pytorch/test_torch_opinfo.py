"""PyTorch's own samples give the same however they are watched. Nothing may differ."""

import json
import os

import pytest
from support import run_python

pytestmark = pytest.mark.slow

pytest.importorskip("torch")

FULL = os.environ.get("SWITCHBOARD_FULL_OPINFO") == "1"

WAYS = ["torch", "libtorch", "nonfinite", "model"]

# The comparison must find these under a mode that takes no care, or it proves nothing.
CONTROL = {
    ("linalg.pinv", "forward", "values"),
    ("_foreach_add", "in-place", "versions"),
    ("reshape", "inference", "aliases"),
    ("einsum", "inference autocast", "types"),
    ("linspace.tensor_overload", "vmap", "errors"),
}
# PyTorch takes another path for these when it knows that it is being watched.
SENSITIVE = {
    ("linalg.svdvals", "forward"),
    ("linalg.eig", "backward"),
    ("prod", "double backward"),
    ("matmul", "forward"),
    ("linalg.matrix_rank", "out"),
    ("linalg.pinv", "autocast"),
    ("nn.functional.max_pool1d", "lazy inputs"),
    ("nn.functional.layer_norm", "forward AD"),
    ("log", "backward"),
    ("linalg.norm.subgradients_at_zero", "double backward"),
    ("sparse.sampled_addmm", "out"),
}


def differences(rows, way):
    rows = [row for row in rows if row["way"] == way]
    assert sum(row["events"] for row in rows) > sum(row["calls"] for row in rows) / 2 > 0
    return {
        (row["operator"], variant, aspect)
        for row in rows
        for variant, aspects in row["differences"].items()
        for aspect in aspects
    }


def test_nothing_differs():
    control = [(name, 6, [variant]) for name, variant, _ in sorted(CONTROL)]
    sensitive = [(name, 12, [variant]) for name, variant in sorted(SENSITIVE)]
    script = f"""
        from support.torch_differential import full_plan, random_plan, sweep
        sweep({WAYS}, full_plan() if {FULL} else {control + sensitive} + random_plan(10, 2))
        sweep(["bare-mode"], {control})
    """
    output = run_python(script, timeout=7200 if FULL else 280).stdout
    rows = list(map(json.loads, output.splitlines()))
    assert differences(rows, "bare-mode") >= CONTROL
    assert {way: differences(rows, way) for way in WAYS} == {way: set() for way in WAYS}
