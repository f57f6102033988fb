"""These tests cover values on their way to C and back, and calls made from C."""

import ctypes
import gc
import re
import sys
from collections import namedtuple

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from switchboard import ArgumentTypeError, ArgumentValueError, StateError, SwitchboardError
from switchboard.ops import (
    DType,
    NoImplementationError,
    OperatorError,
    Registry,
    UnknownOperatorError,
)

VALUES = st.recursive(
    st.one_of(
        st.none(),
        st.booleans(),
        st.integers(-(2**63), 2**63 - 1),
        st.floats(),
        st.text(),
        st.builds(DType, st.integers(0, 255), st.integers(0, 255), st.integers(0, 65535)),
    ),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(VALUES)
def test_values_come_back_the_same(demo, value):
    assert repr(demo["demo::rebuild"](value)) == repr(value)
    assert repr(demo["demo::call"]("demo::rebuild", value)) == repr(value)
    assert repr(demo.classes["demo::Box"](value).take()) == repr(value)


def test_other_types_arrive_as_what_they_stand_for(demo):
    values = [np.int16(1), np.float32(0.5), np.False_, np.str_("a"), namedtuple("P", "x")(1)]
    assert repr(demo["demo::rebuild"](values)) == "[1, 0.5, False, 'a', (1,)]"


def test_without_a_schema_c_gets_positions_and_names(demo):
    assert demo["demo::arguments"]() == ((), [])
    assert demo["demo::arguments"](1, é=2, b=3) == ((1, 2, 3), ["é", "b"])
    assert demo["demo::arguments"](*range(1000)) == (tuple(range(1000)), [])


@pytest.mark.parametrize(
    ("args", "kwargs", "error", "message"),
    [
        ((0, 2**63), {}, OverflowError, "argument 2 does not fit in a signed 64-bit int"),
        (({},), {}, ArgumentTypeError, "argument 1 has the type dict, which C cannot be given"),
        ((0,), {"k": [0, (b"",)]}, ArgumentTypeError, "argument 'k'[1][0] has the type bytes"),
        ((1j,), {}, ArgumentTypeError, "argument 1 has the type complex"),
        ((np.dtype(">f4"),), {}, ArgumentTypeError, "argument 1 has the type"),
        (("\ud800",), {}, ArgumentValueError, "argument 1 cannot be encoded as UTF-8"),
        ((), {"a\0": 1}, ArgumentValueError, r"argument 'a\x00' has a null character"),
    ],
    ids=range(7),
)
def test_a_value_that_c_cannot_take(demo, args, kwargs, error, message):
    with pytest.raises(error, match=re.escape(f"demo::arguments: {message}")):
        demo["demo::arguments"](*args, **kwargs)


def test_a_list_that_contains_itself_is_refused_and_a_shared_one_is_not(demo):
    shared = [1]
    assert demo["demo::rebuild"]([shared, shared]) == [[1], [1]]
    shared.append((shared,))
    message = "demo::echo: argument 'value'[1][0] is a list that contains itself"
    with pytest.raises(ArgumentValueError, match=re.escape(message)):
        demo["demo::echo"](shared)


def test_a_list_that_changes_meanwhile_is_read_as_it_was(demo):
    class Clearing:
        def __index__(self):
            values.clear()
            return 1

    values = ["a" * len(sys.argv[0]), Clearing(), [str(10**30)]]
    assert demo["demo::rebuild"](values) == ["a" * len(sys.argv[0]), 1, [str(10**30)]]


@pytest.mark.parametrize(
    ("kind", "error"),
    [(0, OperatorError), (1, TypeError), (2, ValueError), (3, MemoryError), (99, OperatorError)],
)
def test_a_failure_in_c_is_raised_with_the_operators_name(demo, kind, error):
    with pytest.raises(error, match=r"^demo::fail: 100%s é$") as caught:
        demo["demo::fail"](kind, "100%s é")
    assert isinstance(caught.value, SwitchboardError)


def test_the_gil_is_released_unless_the_operator_opts_out(demo):
    """CPython's answer is the calling thread's state, or NULL if it has detached from that."""
    name = "PyThreadState_GetUnchecked" if sys.version_info >= (3, 13) else None
    function = ctypes.pythonapi[name or "_PyThreadState_UncheckedGet"]
    address = ctypes.cast(function, ctypes.c_void_p).value
    assert demo["demo::ask"](address) is False
    assert demo["demo::ask_with_gil"](address) is True
    assert demo["demo::call_with_gil"]("demo::ask", address) is False
    assert demo["demo::call"]("demo::ask_with_gil", address) is True


@pytest.mark.parametrize("call", ["demo::call", "demo::call_with_gil"])
def test_c_calls_python_through_its_schema(demo, call):
    demo.impl("a::f(float x, int y=2, *, str z)", lambda x, y, *, z: [x, y, z])
    assert repr(demo[call]("a::f", 1, z="é")) == "[1.0, 2, 'é']"
    with pytest.raises(ArgumentTypeError, match="a::f: argument 'z' is missing"):
        demo[call]("a::f", 1)


def test_c_chooses_keys_as_python_does(demo):
    assert demo["demo::call"]("demo::where") == "CPU"
    assert demo["demo::call_key"]("demo::where", "CUDA") == "CUDA"
    with pytest.raises(NoImplementationError, match="'XPU'"):
        demo["demo::call_key"]("demo::where", "XPU")
    with pytest.raises(UnknownOperatorError, match="'demo::were'; did you mean 'demo::where'"):
        demo["demo::call"]("demo::were")


@pytest.mark.parametrize("kind", [ValueError, KeyboardInterrupt])
def test_a_python_exception_passes_through_c_unless_c_handles_it(demo, kind):
    error = kind("mine")

    @demo.impl("a::f")
    def fail(*args):
        raise error

    with pytest.raises(kind) as caught:
        demo["demo::call"]("a::f")
    assert caught.value is error and error.__notes__[-1] == "in the operator demo::call"
    assert demo["demo::attempt"]("a::f") == (2 * (kind is ValueError), f"{kind.__name__}: mine")


def test_a_result_that_c_cannot_take_names_the_operator(demo):
    demo.impl("a::f", lambda: [{}])
    with pytest.raises(OperatorError, match=r"^a::f: the result\[0\] has the type dict"):
        demo["demo::call"]("a::f")


def test_a_scope_that_outlives_its_registry_refuses_calls(demo, board, demo_library):
    other = Registry(board=board)
    other.load_library(demo_library)
    other.impl("a::f", lambda: "other")
    other["demo::remember"]()
    assert demo["demo::call_remembered"]("a::f") == "other"
    del other
    gc.collect()
    with pytest.raises(StateError, match="garbage collected"):
        demo["demo::call_remembered"]("a::f")
