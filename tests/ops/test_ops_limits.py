"""Each limit is tried just below and just past, and a refusal must come within a cap."""

import pytest
from support.capped import run_capped

from switchboard import ArgumentValueError, LimitError

ITEMS = 4_194_304


def nested(levels):
    value = None
    for _ in range(levels):
        value = [value]
    return value


SCHEMAS = {
    "name": (255, lambda size: "a::" + "é" * 100 + "f" * (size - 203)),
    "length": (16_384, lambda size: "a::f(int x)".ljust(size)),
    "list type": (64, lambda levels: f"a::f(int{'[]' * levels} x)"),
    "tuple type": (64, lambda levels: f"a::f({'(' * levels}int{',)' * levels} x)"),
    "mixed type": (64, lambda levels: f"a::f((int{'[]' * (levels - 2)},)[] x)"),
    "default": (64, lambda levels: f"a::f(Any x={'[' * levels}{']' * levels})"),
}


@pytest.mark.parametrize("kind", SCHEMAS)
def test_schemas(ops, kind):
    limit, schema = SCHEMAS[kind]
    with pytest.raises(LimitError, match=f"a::.* limit of {limit:,} "):
        ops.define(schema(limit + 1))
    assert list(ops) == []
    assert ops.define(schema(limit)).name in ops


def test_a_methods_name_counts_with_its_class(ops):
    def with_method(size):
        return type("B", (), {"m" * (size - len("a::B.")): lambda self: 1})

    with pytest.raises(LimitError, match=r"a::B\.m.* 255 bytes"):
        ops.define_class("a::B", with_method(256))
    assert getattr(ops.define_class("a::B", with_method(255))(), "m" * 250)() == 1


@pytest.mark.parametrize(("fits", "past"), [(2**63 - 1, 2**63), (-(2**63), -(2**63) - 1)])
def test_ints(demo, fits, past):
    demo.impl("a::f(int value)", lambda value: value)
    for name in ("demo::echo", "a::f"):
        assert demo[name](fits) == fits
        with pytest.raises(LimitError, match=f"{name}: argument 'value' does not fit in .* 64-bit"):
            demo[name](past)


def test_nesting(demo):
    assert demo["demo::echo"](nested(64)) == demo["demo::nested"](64) == nested(64)
    with pytest.raises(LimitError, match=r"demo::echo: argument 'value'\[0\].* limit of 64 levels"):
        demo["demo::echo"](nested(65))
    with pytest.raises(LimitError, match=r"demo::nested: the result\[0\].* limit of 64 levels"):
        demo["demo::nested"](65)


def test_items(demo):
    demo.impl("a::f(None[] x, None[] y)", lambda x, y: len(x) + len(y))
    most = [None] * (ITEMS - 1)
    assert demo["a::f"](most, [None]) == len(demo["demo::nones"](ITEMS)) == ITEMS
    assert demo["demo::length"](most, [None]) == ITEMS - 1
    for name in ("a::f", "demo::length"):
        with pytest.raises(
            LimitError, match=f"{name}: argument ('y'|2) is past .* 4,194,304 items"
        ):
            demo[name](most, [None, None])
    with pytest.raises(ArgumentValueError, match=f"demo::nones: .* past the limit of {ITEMS}"):
        demo["demo::nones"](ITEMS + 1)


def test_dimensions(demo):
    assert demo["demo::zeros"]([1] * 64).shape == (1,) * 64
    with pytest.raises(ArgumentValueError, match=r"demo::zeros: .* 65 dimensions; .* 0 to 64"):
        demo["demo::zeros"]([1] * 65)


def test_calls_nested_from_c(demo):
    with pytest.raises(RecursionError, match=r"demo::descend: .* limit of 200") as caught:
        demo["demo::descend"](201)
    assert isinstance(caught.value, LimitError)
    assert demo["demo::descend"](200) == "bottom"


@pytest.mark.parametrize("size", [1023, 1024])
def test_a_failures_message(demo, size):
    with pytest.raises(RuntimeError, match=r"^demo::fail: x{1023}$"):
        demo["demo::fail"](0, "x" * size)


def test_far_past_a_limit_the_refusal_is_quick(demo_library):
    done = run_capped(
        """
        import functools, sys
        from switchboard import LimitError
        from switchboard.ops import Registry, SchemaError
        ops = Registry()
        ops.load_library(sys.argv[1])
        ops.impl(f"a::f(None{'[]' * 60} x)", print)
        deep = functools.reduce(lambda inner, _: [inner], range(100_000), None)
        doubling = functools.reduce(lambda inner, _: [inner, inner], range(60), None)
        for operator, argument in [
            (ops.define, "a::f(" + "int x, " * 1_000_000),
            (ops.define, "a::f(" + "(" * 16_000),
            (ops.define, "a::f(int" + "[]" * 8_000),
            (ops.define, "a::f(str x=" + "'\\\\" * 8_000),
            (ops.define, "a::f(int x=" + "9" * 16_000),
            (ops["demo::echo"], deep),
            (ops["demo::echo"], doubling),
            (ops["a::f"], doubling),
            (ops["demo::nested"], 100_000),
            (ops["demo::descend"], 10**9),
        ]:
            try:
                operator(argument)
            except (LimitError, SchemaError) as error:
                print(len(str(error)) < 500)
        """,
        demo_library,
        megabytes=300,
    )
    assert done.stdout == "True\n" * 10
