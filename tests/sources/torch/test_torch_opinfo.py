"""PyTorch's own samples give the same with and without a listener, but for the known list."""

import json
import os

import pytest
from support import ROOT, run_python
from support.torch_differences import CORRECTED, DERIVATIVES, KNOWN, OTHER_VERSION

pytest.importorskip("torch")

FULL = os.environ.get("SWITCHBOARD_FULL_OPINFO") == "1"


def expand(rows):
    return {
        (operator, variant, aspect)
        for operators, variants, aspects in rows
        for operator in operators.split()
        for variant in variants.split(", ")
        for aspect in aspects.split(", ")
    }


# For each way of listening: what it is known to change, and what it may change of any operator.
EXPECTED = {
    "torch": (expand(KNOWN), {(variant, "versions of results") for variant in DERIVATIVES}),
    "libtorch": (set(), set()),
}


# The comparison must find these under a mode that takes no care, or it proves nothing.
CONTROL = {
    ("linalg.pinv", "forward", "values"),
    ("_foreach_add", "in-place", "versions"),
    ("reshape", "inference", "aliases"),
    ("einsum", "inference autocast", "types"),
    ("linspace.tensor_overload", "vmap", "errors"),
}


def plan_of(table, limit):
    return [(name, limit, [variant]) for variant, names in table.items() for name in names.split()]


def seen_to_differ():
    listed = sorted({(operator, variant) for operator, variant, _ in expand(KNOWN)})
    known = [(operator, 30, [variant]) for operator, variant in listed]
    return known + plan_of(CORRECTED, 6) + plan_of(OTHER_VERSION, 1)


def differences(rows, way):
    rows = [row for row in rows if row["way"] == way]
    assert sum(row["events"] for row in rows) > sum(row["calls"] for row in rows) > 0
    return {
        (row["operator"], variant, aspect)
        for row in rows
        for variant, aspects in row["differences"].items()
        for aspect in aspects
    }


@pytest.mark.parametrize("way", EXPECTED)
def test_only_the_known_differences_are_left(way):
    script = f"""
        from support.torch_differential import full_plan, random_plan, sweep
        sweep({way!r}, full_plan() if {FULL} else {seen_to_differ()} + random_plan(20, 2))
        sweep("bare-mode", {[(name, 6, [variant]) for name, variant, _ in CONTROL]})
    """
    output = run_python(script, timeout=3600 if FULL else 280).stdout
    rows = list(map(json.loads, output.splitlines()))
    assert differences(rows, "bare-mode") >= CONTROL

    known, anywhere = EXPECTED[way]
    found = {each for each in differences(rows, way) if each[1:] not in anywhere}
    # Where two ways to compute a result happen to round alike depends on the processor.
    rounding = {(operator, aspect) for operator, _, aspect in known if aspect == "rounding"}
    assert {each for each in found ^ known if (each[0], each[2]) not in rounding} == set()


def test_the_manual_names_each_operator_that_differs():
    manual = (ROOT / "docs/reference/torch.md").read_text()
    names = {operator for operator, _, _ in expand(KNOWN)}
    stems = {name.removeprefix("nn.functional.").removesuffix(".hermitian") for name in names}
    assert [stem for stem in stems if f"`{stem}`" not in manual] == []
