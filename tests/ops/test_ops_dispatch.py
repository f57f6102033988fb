"""These tests cover names, keys and implementations."""

import gc
import weakref

import pytest
from support import run_python

import switchboard
from switchboard import ArgumentTypeError, ArgumentValueError, ConflictError
from switchboard.ops import AmbiguousKeyError, NoImplementationError, UnknownOperatorError


def implement(ops, *keys):
    for key in keys:
        ops.impl("a::f", lambda key=key: key, key=key)
    return ops["a::f"]


@pytest.mark.parametrize(
    ("keys", "chosen"),
    [
        (["CUDA", "CatchAll", "BackendSelect", "CPU"], "CPU"),
        (["CPU", "BackendSelect", "CatchAll"], "CPU"),
        (["CatchAll", "BackendSelect", "CUDA"], "BackendSelect"),
        (["CUDA", "CatchAll", "XPU"], "CatchAll"),
        (["CUDA"], "CUDA"),
    ],
)
def test_a_call_takes_the_preferred_key(ops, keys, chosen):
    operator = implement(ops, *keys)
    assert operator() == chosen
    assert operator.keys == tuple(keys)
    assert [operator.for_key(key)() for key in keys] == keys


def test_several_other_keys_are_listed(ops):
    with pytest.raises(AmbiguousKeyError, match=r"a::f has implementations for CUDA, XPU.*for_key"):
        implement(ops, "CUDA", "XPU")()


def test_no_implementation_and_no_operator_are_different_errors(ops):
    with pytest.raises(NoImplementationError, match="a::scale is defined, but has no") as first:
        ops.define("a::scale(int x)")(1)
    with pytest.raises(UnknownOperatorError, match=r"^unknown .*'a::scal'.*'a::scale'") as second:
        ops["a::scal"]
    assert not isinstance(first.value, LookupError)
    assert not isinstance(second.value, NotImplementedError)


def test_a_missing_key_lists_those_there_are(ops):
    with pytest.raises(NoImplementationError, match=r"a::f .* 'CUDA'; its keys are: CPU"):
        implement(ops, "CPU").for_key("CUDA")


def test_replacing_must_be_asked_for_and_reaches_old_handles(ops):
    operator = implement(ops, "CPU")
    bound = operator.for_key("CPU")
    with pytest.raises(ConflictError, match=r"a::f .*'CPU'.*replace=True"):
        ops.impl("a::f", lambda: "new", key="CPU")
    assert operator() == bound() == "CPU"
    ops.impl("a::f", lambda: "new", key="CPU", replace=True)
    assert operator() == bound() == "new"


def test_an_implementation_may_replace_itself(ops):
    ops.impl("a::f", lambda: ops.impl("a::f", lambda: "second", replace=True) and "first")
    assert [ops["a::f"](), ops["a::f"]()] == ["first", "second"]


def test_the_decorator_gives_the_function_back(ops):
    def function():
        pass

    assert ops.impl("a::f")(function) is function
    assert list(ops) == ["a::f"] and "a::f" in ops and [] not in ops
    assert ops["a::f"].keys == ("CatchAll",)


def test_without_a_schema_anything_passes_through(ops):
    ops.impl("a::f", lambda *args, **kwargs: (args, kwargs))
    expected = (2**100, {}), {"self": 1, "key": 2}
    assert ops["a::f"](2**100, {}, self=1, key=2) == expected
    assert ops["a::f"].__call__(2**100, {}, self=1, key=2) == expected


def test_a_schema_may_come_later_and_be_repeated_but_not_changed(ops):
    ops.impl("a::f", lambda x: x, key="CUDA")
    bound = ops["a::f"].for_key("CUDA")
    assert ops.define("a::f(int x=3)") is ops.define(" a::f( int x = 3 )") is ops.define("a::f")
    assert bound() == 3
    with pytest.raises(ConflictError, match=r"already defined as a::f\(int x=3\)"):
        ops.impl("a::f(int x=4)", lambda x: None, key="CPU")
    assert ops["a::f"].keys == ("CUDA",)


def test_an_implementations_exception_is_its_own_and_names_the_operator(ops):
    error = StopIteration("mine")

    @ops.impl("a::f")
    def fail():
        raise error

    for _ in range(2):
        with pytest.raises(StopIteration) as caught:
            ops["a::f"]()
    assert caught.value is error and error.__notes__ == ["in the operator a::f"]


def test_an_operator_that_implements_itself_does_not_overflow_the_stack(ops):
    ops.impl("a::f", ops.define("a::f"))
    with pytest.raises(RecursionError):
        ops["a::f"]()


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda ops: ops.impl("a::f", None), ArgumentTypeError, "a::f: .* callable, not NoneType"),
        (lambda ops: ops.impl("a::f", "CPU"), ArgumentTypeError, "a::f: .* callable, not str"),
        (lambda ops: ops.impl(print), ArgumentTypeError, "must be a str"),
        (lambda ops: ops.impl("a::f", print, key=1), ArgumentTypeError, "a::f: a key"),
        (lambda ops: ops.impl("a::f", print, key="CPU "), ArgumentValueError, "a::f: a key"),
        (lambda ops: ops[0], ArgumentTypeError, "must be a str, not int"),
        (lambda ops: ops.load_library(None), ArgumentTypeError, "path"),
        (lambda ops: ops.load_library("a\0b"), ArgumentValueError, "null character"),
        (lambda ops: type(ops)(board="board"), ArgumentTypeError, "must be a Switchboard"),
    ],
)
def test_a_mistake_changes_nothing(ops, board, mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(ops)
    assert list(ops) == [] and len(board.domain("ops")) == 0


def test_an_operator_keeps_its_registry_and_a_dropped_registry_is_freed(board, demo_library):
    ops = switchboard.ops.Registry(board=board)
    ops.load_library(demo_library)
    call, alive = ops["demo::call"], weakref.ref(ops)
    del ops
    gc.collect()
    assert call("demo::echo", 5) == 5
    del call
    gc.collect()
    assert alive() is None


def test_every_error_is_the_packages_and_a_built_in():
    public = [getattr(switchboard.ops, name) for name in switchboard.ops.__all__]
    errors = [each for each in public if issubclass(each, Exception)]
    assert len(errors) == 6
    for error in errors:
        assert issubclass(error, switchboard.SwitchboardError)
        assert issubclass(error, ValueError | LookupError | RuntimeError | OSError)


@pytest.mark.unemulated("has a thread of its own in the process")
def test_nothing_is_imported_that_the_values_do_not_need(demo_library):
    done = run_python(
        """
        import os, sys, sysconfig, switchboard
        assert not [name for name in sys.modules if ".ops" in name]
        from switchboard.ops import Registry
        ops = Registry()
        ops.load_library(sys.argv[1])
        tensor = ops["demo::scale"](ops["demo::own"]())
        print(ops["demo::rebuild"]([tensor, tensor.dtype, 1.5]))
        try:
            ops["demo::echo"](object())
        except TypeError:
            print(sorted({"numpy", "torch"} & sys.modules.keys()))
        assert len(os.listdir("/proc/self/task")) == 1
        assert not (sysconfig.get_config_var("Py_GIL_DISABLED") and sys._is_gil_enabled())
        """,
        demo_library,
    )
    assert done.stdout == "[<Tensor float32[3]>, DType.named('float32'), 1.5]\n[]\n"
