"""These tests cover parsing schemas, and binding calls to them."""

import enum
import inspect
import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from switchboard import (
    ArgumentTypeError,
    ArgumentValueError,
    LimitError,
    Switchboard,
    SwitchboardError,
)
from switchboard.ops import DType, OperatorError, Registry, SchemaError

BOARD = Switchboard()
ARRAY = np.zeros(1)


def canonical(schema):
    return Registry(board=BOARD).define(schema).schema


def identity_of(ops, kind):
    ops.impl(f"a::f({kind} x)", lambda x: x)
    return ops["a::f"]


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ("a::f", None),
        ("f()", "f()"),
        (
            "\ta::f (\r\n  Tensor x ,\r\n  float y = 2. ,\r\n)->Tensor\n",
            "a::f(Tensor x, float y=2.0) -> Tensor",
        ),
        ("a::add.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)", ...),
        (
            "a::f(SymInt[2] s=[1,1], ScalarType? t=None) -> ()",
            "a::f(int[2] s=[1, 1], dtype? t=None) -> None",
        ),
        ("a::f() -> (Tensor values, Tensor indices)", "a::f() -> (Tensor, Tensor)"),
        ("a::f((int) x, (int,) y=(1,)) -> (int count)", "a::f(int x, (int,) y=(1,)) -> int"),
        ("a::f(Tensor?[]? x, a::B y, dtype d=bfloat16, float e=-inf, float g=1e-05)", ...),
        (r"a::f(str s='it\'s, (\"é\")\n')", r"""a::f(str s="it's, (\"é\")\n")"""),
        ("a::f(int x=1, *, int y)", ...),
    ],
)
def test_canonical_spelling(schema, expected):
    assert canonical(schema) == (schema if expected is ... else expected)


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ("", "character 1: expected a name, but found the end"),
        ("a::", "character 2: expected '(', but found ':'"),
        ("a::f(int x", "character 11: expected ',' or ')', but found the end"),
        ("a::f(int)", "character 9: expected the name of an argument"),
        ("a::f(flaot x)", "character 6: unknown type 'flaot'; did you mean 'float'?"),
        ("a::f(x: int)", "unknown type 'x'"),
        ("a::f(int x, int x)", "character 13: argument 'x' appears twice"),
        ("a::f(int x=1, int y)", "argument 'y' needs a default"),
        ("a::f(*, *, int x)", "character 9: expected a type, but found '*'"),
        ("a::f(int[-1] x)", "a list cannot have the length -1"),
        ("a::f(str x='open)", "character 12: expected a number, a quoted string"),
        ("a::f(str x=“a”)", "but found '“'"),
        ("a::f() Tensor", "expected '->' or the end"),
        ("a::f() ->", "expected a type, but found the end"),
        ("a::f(int x=1.5)", "the default of argument 'x' must be int, not float"),
        ("a::f(int[] x=[1, None])", "the default of argument 'x'[1] must be int, not None"),
        (f"a::f(int x={2**63})", "the default of argument 'x' does not fit in a signed 64-bit"),
        (f"a::f(int x={'9' * 5000})", "too many digits"),
    ],
    ids=lambda text: text[:30],
)
def test_a_malformed_schema_is_explained(ops, schema, message):
    with pytest.raises(SchemaError, match=re.escape(message)) as caught:
        ops.define(schema)
    assert schema[:4] in str(caught.value) and list(ops) == []


def typed_values():
    """Draw a type and a default for it, as text, and the value that a call must give."""
    plain = st.one_of(
        st.integers(-(2**63), 2**63 - 1).map(lambda x: ("int", repr(x), x)),
        st.floats(allow_nan=False).map(lambda x: ("float", repr(x), x)),
        st.booleans().map(lambda x: ("bool", repr(x), x)),
        st.text("a \n\t\\'\",)é").map(lambda x: ("str", repr(x), x)),
        st.sampled_from([("Tensor?", "None", None), ("dtype", "int8", DType.named("int8"))]),
    )

    def as_list(item, count):
        return f"{item[0]}[]", f"[{', '.join([item[1]] * count)}]", [item[2]] * count

    def as_tuple(items):
        kinds, texts, values = zip(*items, strict=True)
        return f"({', '.join(kinds)},)", f"({', '.join(texts)},)", values

    return st.recursive(
        plain,
        lambda inner: (
            st.builds(as_list, inner, st.integers(0, 2))
            | st.lists(inner, min_size=1, max_size=3).map(as_tuple)
        ),
        max_leaves=5,
    )


def schema_of(parameters):
    parts = [f"{kind} x{i}={text}" for i, (kind, text, _) in enumerate(parameters)]
    return f"a::f({', '.join(parts)})"


@given(st.lists(typed_values(), max_size=4))
def test_a_generated_schema_gives_its_defaults(parameters):
    ops = Registry(board=BOARD)
    ops.impl(schema_of(parameters), lambda *args: args)
    assert repr(ops["a::f"]()) == repr(tuple(value for _, _, value in parameters))
    assert canonical(ops["a::f"].schema) == ops["a::f"].schema


PIECES = [*"()[],=*?!.:-'\"\\ \n\0é²\ud800", "->", "::", "1", "1e999", "Tensor", "int", "None", "x"]


@pytest.mark.slow
@settings(max_examples=400)
@given(
    st.lists(typed_values(), max_size=2).map(schema_of) | st.text(max_size=20),
    st.lists(
        st.tuples(st.integers(0, 200), st.integers(0, 3), st.sampled_from(PIECES)), max_size=4
    ),
)
def test_a_damaged_schema_is_refused_or_understood(schema, edits):
    for at, removed, piece in edits:
        at %= len(schema) + 1
        schema = schema[:at] + piece + schema[at + removed :]
    try:
        text = canonical(schema)
    except SwitchboardError as error:
        assert isinstance(error, SchemaError | LimitError)
    else:
        assert text is None or canonical(text) == text


@given(st.integers(0, 4), st.lists(st.sampled_from("abcde"), unique=True))
def test_binding_agrees_with_pythons(positional, keywords):
    def model(a, b=20, *, c, d=40):
        return a, b, c, d

    ops = Registry(board=BOARD)
    ops.impl("a::f(int a, int b=20, *, int c, int d=40)", model)
    args, kwargs = range(positional), {name: ord(name) for name in keywords}
    try:
        inspect.signature(model).bind(*args, **kwargs)
    except TypeError:
        with pytest.raises(ArgumentTypeError, match=r"^a::f: "):
            ops["a::f"](*args, **kwargs)
    else:
        assert ops["a::f"](*args, **kwargs) == model(*args, **kwargs)


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((), {}, "argument 'a' is missing"),
        ((1, 2, 3), {}, "too many positional arguments: 3 given, and it takes 2"),
        ((1,), {"a": 1}, "argument 'a' is given twice"),
        ((1,), {"e": 1}, "there is no argument 'e'; it takes a, b, c, d"),
    ],
)
def test_a_bad_call_names_the_argument(demo, args, kwargs, message):
    with pytest.raises(ArgumentTypeError, match=f"^demo::bound: {message}$"):
        demo["demo::bound"](*args, **kwargs)


@pytest.mark.parametrize("count", [15, 16, 17, 500])
def test_many_parameters(ops, count):
    ops.impl(f"a::f({', '.join(f'float x{i}={i}' for i in range(count))})", lambda *args: args)
    assert ops["a::f"](0, 1, **{f"x{count - 1}": -1}) == (*range(count - 1), -1)


def test_c_gets_every_parameter_in_order(demo):
    assert repr(demo["demo::bound"](d=(1,), a=5)) == "((5, 2.0, 'c', [1]), [])"


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        ("int", np.int8(3), 3),
        ("int", enum.IntEnum("Mode", "ON").ON, 1),
        ("float", 3, 3.0),
        ("float", 2**70, 2.0**70),
        ("float", np.float32(0.5), 0.5),
        ("float", Fraction(1, 2), 0.5),
        ("bool", np.True_, True),
        ("Scalar[]", (True, 1, np.float64(2)), [True, 1, 2.0]),
        ("(int, float)", [1, 2], (1, 2.0)),
        ("int?[2]", [None, 1], [None, 1]),
        ("int[]?", None, None),
        ("dtype", np.float32, np.float32),
        ("Tensor", ARRAY, ARRAY),
        ("Any", {1: 2**70}, {1: 2**70}),
    ],
)
def test_values_that_fit(ops, kind, value, expected):
    assert repr(identity_of(ops, kind)(value)) == repr(expected)


@pytest.mark.parametrize(
    ("kind", "value", "error", "message"),
    [
        ("int", 1.0, ArgumentTypeError, " must be int, not float"),
        ("int", True, ArgumentTypeError, " must be int, not bool"),
        ("int", None, ArgumentTypeError, " must be int, not None"),
        ("int", np.array(1), ArgumentTypeError, " must be int, not ndarray"),
        ("int", np.timedelta64(1, "s"), ArgumentTypeError, " must be int, not timedelta64"),
        ("int", np.uint64(2**63), OverflowError, " does not fit in a signed 64-bit int"),
        ("float", 10**400, OverflowError, " is too large for a float"),
        ("float", Fraction(10**400), OverflowError, " is too large for a float"),
        ("float", "1", ArgumentTypeError, " must be float, not str"),
        ("bool", 1, ArgumentTypeError, " must be bool, not int"),
        ("str", b"", ArgumentTypeError, " must be str, not bytes"),
        ("Tensor?", [1.0], ArgumentTypeError, " must be Tensor?, not list"),
        ("Tensor", np.ndarray, ArgumentTypeError, " must be Tensor, not type"),
        ("dtype", "float32", ArgumentTypeError, " must be dtype, not str"),
        ("str[]", "ab", ArgumentTypeError, " must be str[], not str"),
        ("int[][]", [[1], [2, 3, "4"]], ArgumentTypeError, "[1][2] must be int, not str"),
        ("int[2]", [1], ArgumentValueError, " must be int[2], but its length is 1"),
        ("(int, int)", (), ArgumentValueError, " must be (int, int), but its length is 0"),
        ("a::B", 1, ArgumentTypeError, " must be a::B, a class that is not defined"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_values_that_do_not(ops, kind, value, error, message):
    with pytest.raises(error) as caught:
        identity_of(ops, kind)(value)
    assert str(caught.value) == f"a::f: argument 'x'{message}"
    assert isinstance(caught.value, SwitchboardError)


def test_a_numbers_own_error_is_the_cause(ops):
    broken = type("Broken", (), {"__index__": lambda self: {}["key"]})()
    with pytest.raises(ArgumentTypeError, match="a::f: argument 'x' cannot be read") as caught:
        identity_of(ops, "int")(broken)
    assert isinstance(caught.value.__cause__, KeyError)


def test_a_default_list_is_not_shared_between_calls(ops):
    ops.impl("a::f(int[] x=[1])", lambda x: x.append(2) or x)
    assert ops["a::f"]() == ops["a::f"]() == [1, 2]


def test_results_are_checked(demo):
    demo.impl("a::f(Any x) -> (int, str)", lambda x: x)
    assert demo["a::f"]([1, "a"]) == (1, "a")
    with pytest.raises(OperatorError, match=r"^a::f: the result\[1\] must be str, not int$"):
        demo["a::f"]((1, 2))
    with pytest.raises(OperatorError, match=r"^demo::wrong_result: the result must be int, not"):
        demo["demo::wrong_result"]("a")
