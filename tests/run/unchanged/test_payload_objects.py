"""The tracer describes a program's objects without calling them."""

import collections
import dataclasses
import enum
import json

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from switchboard._native.sources.shared.descriptions import describe

calls = []
SPIED = [
    "__repr__",
    "__str__",
    "__format__",
    "__iter__",
    "__len__",
    "__getitem__",
    "__getattribute__",
    "__bool__",
    "__index__",
    "__float__",
    "items",
    "keys",
    "bit_length",
]


def spying(base, **namespace):
    def spy(name):
        return lambda *arguments: calls.append(name)

    spies = {name: spy(name) for name in SPIED}
    spies |= {name: property(spy(name)) for name in ("shape", "dtype", "__class__", "__name__")}
    return type("Spy", (base,), spies | namespace)


@attrs.define
class Slotted:
    size: int


@dataclasses.dataclass
class Plain:
    name: str


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: spying(object)(), "<Spy>"),
        (lambda: spying(str)("text"), "text"),
        (lambda: spying(int)(7), 7),
        (lambda: spying(float)(0.5), 0.5),
        (lambda: spying(bytes)(b"x" * 31), f"b'{'x' * 30}'..."),
        (lambda: spying(list)([1, [2]]), [1, [2]]),
        (lambda: spying(tuple)([1]), [1]),
        (lambda: spying(set)([1]), [1]),
        (lambda: spying(dict)({spying(object)(): 1, 2: None}), {"<Spy>": 1, "2": None}),
        (lambda: np.ones((2, 3), "f4").view(spying(np.ndarray)), "float32[2, 3]"),
        (lambda: spying(Slotted)(3), {"size": 3}),
        (lambda: Plain("x"), {"name": "x"}),
        (lambda: collections.OrderedDict(a=1), {"a": 1}),
        (lambda: enum.Enum("Colour", "RED").RED, "<Colour RED>"),
        (lambda: [2**64 - 1, 1 << 10**7, float("inf"), 1j], [2**64 - 1, "<int>", "inf", "1j"]),
    ],
    ids=lambda value: "" if callable(value) else str(value)[:20],
)
def test_nothing_of_the_programs_is_called(make, expected):
    value = make()
    calls.clear()
    text = describe(value)
    assert calls == [] and json.loads(text) == expected


@pytest.mark.slow_native
def test_a_tensors_shape_is_read_past_every_override():
    torch = pytest.importorskip("torch")

    class Mode(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, *arguments, **keywords):
            calls.append(arguments)

    class Subclass(torch.Tensor):
        __torch_function__ = classmethod(Mode.__torch_function__)

    ones = torch.ones(2, 3)
    values = [ones, ones.as_subclass(Subclass), ones.untyped_storage(), ones.dtype]
    calls.clear()
    with Mode():
        text = describe(values)
    assert calls == []
    assert json.loads(text) == [*["torch.float32[2, 3]"] * 2, "<UntypedStorage>", "torch.float32"]


SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.text(max_size=200)


@given(
    st.dictionaries(st.text(), st.lists(SCALARS | st.floats(-1e300, 1e300), max_size=3), max_size=3)
)
def test_small_plain_values_come_back_as_they_are(value):
    assert json.loads(describe(value)) == value


@pytest.mark.parametrize("options", [[], ["--print"]])
def test_the_command_calls_nothing_either(cli, options):
    script = """
        class Lazy:
            __getattr__ = __repr__ = __bool__ = lambda *_: print("called")
        with query.span((Lazy(),)) as span:
            span.result = Lazy()
    """
    assert cli.trace(script, "--events", "db", *options).out == ""
    assert cli.events(ph="X")[0]["args"] == {"data": ["<Lazy>"], "result": "<Lazy>"}
