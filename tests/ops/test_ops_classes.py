"""Classes can be written in C and in Python."""

import abc
import copy
import dataclasses
import pickle
import weakref

import numpy as np
import pytest

from switchboard import ArgumentTypeError, ConflictError, Switchboard, SwitchboardError
from switchboard.ops import (
    NoImplementationError,
    OperatorError,
    Registry,
    SchemaError,
    UnknownOperatorError,
)


@Registry(board=Switchboard()).define_class("a::Point")
@dataclasses.dataclass
class Point:
    x: int

    def double(self):
        return 2 * self.x


@pytest.fixture(params=["C", "Python"])
def counters(request, demo):
    """Give the same class in each language: its name, its type, and a count of its instances."""
    if request.param == "C":
        return "demo::Counter", demo.classes["demo::Counter"], lambda: demo["demo::live"]()[1]
    alive = set()
    methods = ["add(int amount=1) -> int", "plus(py::Counter other) -> py::Counter"]

    @demo.define_class("py::Counter(int start=0)", methods=methods)
    class Counter:
        def __init__(self, start):
            self.value = start
            alive.add(id(self))

        def __del__(self):
            alive.remove(id(self))

        def add(self, amount):
            self.value += amount
            return self.value

        def plus(self, other):
            return Counter(self.value + other.value)

        @staticmethod
        def zero():
            return Counter()

    assert demo.classes["py::Counter"] is Counter
    return "py::Counter", Counter, lambda: len(alive)


def test_constructors_methods_and_static_methods(counters):
    _, cls, _ = counters
    counter = cls(5)
    assert isinstance(counter, cls)
    assert [counter.add(2), counter.add(), counter.add(amount=2), cls.add(counter)] == [
        7,
        8,
        10,
        11,
    ]
    assert counter.plus(cls(start=4)).add(0) == 15
    assert cls().add(0) == cls.zero().add(0) == counter.zero().add(0) == 0


def test_a_bound_method_keeps_its_instance_until_the_destructor_runs(counters):
    _, cls, alive = counters
    add = cls(5).add
    assert alive() == 1 and add(1) == 6
    del add
    assert alive() == 0


def test_a_missing_method_is_an_attribute_error(counters):
    name, cls, _ = counters
    for owner in (cls, cls()):
        with pytest.raises(AttributeError, match=f"{name} has no method .*'ad'") as caught:
            owner.ad()
        assert isinstance(caught.value, SwitchboardError) and not hasattr(owner, "__len__")


def test_errors_name_the_class_the_method_and_the_argument(counters, demo):
    name, cls, _ = counters
    box = demo.classes["demo::Box"](None)
    for call, message in [
        (lambda: cls("5"), f"{name}: argument 'start' must be int, not str"),
        (lambda: cls().add(None), f"{name}.add: argument 'amount' must be int, not None"),
        (lambda: cls().plus(box), f"{name}.plus: argument 'other' must be {name}, not demo::Box"),
        (lambda: cls.add(box), f"{name}.add: argument 'self' must be {name}, not demo::Box"),
        (lambda: cls.add(), f"{name}.add: argument 'self' must be {name}, not nothing"),
    ]:
        with pytest.raises(ArgumentTypeError, match=f"^{message}$"):
            call()


def test_c_passes_makes_keeps_and_calls_instances(counters, demo):
    name, cls, alive = counters
    call = demo["demo::call"]
    counter = call(name, start=3)
    assert type(counter) is cls and demo["demo::rebuild"]([counter])[0] is counter
    assert call(f"{name}.add", counter, amount=2) == 5 and call(f"{name}.zero").add(0) == 0
    assert demo["demo::is_counter"](counter) == (name == "demo::Counter")
    with pytest.raises(UnknownOperatorError, match=f"did you mean '{name}.add'"):
        call(f"{name}.ad", counter)
    box = demo.classes["demo::Box"]([counter])
    before = alive()
    del counter
    assert box.get()[0].add(0) == 5 and alive() == before
    box.take()
    assert alive() == before - 1


def test_a_method_without_a_schema_gets_its_instance_first(demo):
    counter = demo.classes["demo::Counter"]()
    assert counter.arguments(1, a=2) == ((counter, 1, 2), ["a"])
    with pytest.raises(ArgumentTypeError, match=r"Counter\.arguments: argument 1 has the type"):
        counter.arguments({})


def test_a_view_of_an_instances_memory_keeps_it_alive(demo):
    counter = demo.classes["demo::Counter"]()
    cells, alive = np.asarray(counter.cells()), weakref.ref(counter)
    cells[:] = 3
    assert np.asarray(counter.cells()).tolist() == [3] * 4
    del counter
    assert alive() is not None
    del cells
    assert alive() is None


def test_a_long_chain_of_instances_is_freed_without_recursion(demo):
    box, cls = None, demo.classes["demo::Box"]
    for _ in range(50_000):
        box = cls(box)
    del box
    assert demo["demo::live"]() == (0, 0)


def test_a_c_instance_comes_from_its_constructor_alone(demo):
    cls = demo.classes["demo::Counter"]
    with pytest.raises(ValueError, match="argument 'self' was not made by"):
        cls.__new__(cls).add()
    with pytest.raises(ArgumentTypeError, match="demo::Counter is written in C"):
        copy.copy(cls())
    with pytest.raises(ArgumentTypeError, match="demo::Counter is written in C"):
        type("Sub", (cls,), {})
    with pytest.raises(OperatorError, match="demo::Broken: the constructor must return an inst"):
        demo.classes["demo::Broken"]()
    with pytest.raises(NoImplementationError, match="demo::Sealed"):
        demo.classes["demo::Sealed"]()


def test_classes_is_a_mapping(demo):
    assert sorted(demo.classes) == ["demo::Box", "demo::Broken", "demo::Counter", "demo::Sealed"]
    assert demo.classes.get("demo::Count") is None
    with pytest.raises(UnknownOperatorError, match="unknown class 'demo::Count'; did you mean"):
        demo.classes["demo::Count"]
    with pytest.raises(UnknownOperatorError, match="demo::Counter is a class, not an operator"):
        demo["demo::Counter"]


@pytest.mark.parametrize(
    ("name", "methods", "error", "message"),
    [
        ("a::B", ["__len__"], SchemaError, r"a::B\.__len__: a method cannot have a dunder name"),
        ("a::B", ["__init__(int x)"], SchemaError, "dunder"),
        ("a::B", ["gett"], AttributeError, "a::B: .* no method 'gett'; did you mean 'get'"),
        ("a::B", ["get", "get()"], SchemaError, r"a::B\.get is declared twice"),
        ("a::B", ["get(int"], SchemaError, "of a::B, at character 8"),
        ("a::B", ["get(int x='')"], SchemaError, r"a::B\.get: the default of argument 'x'"),
        ("a::B", "get", ArgumentTypeError, "a::B: methods must be a list"),
        ("B", None, SchemaError, "'namespace::Name', not 'B'"),
    ],
)
def test_a_bad_class_registers_nothing(ops, board, name, methods, error, message):
    class Plain:
        def __len__(self):
            return 0

        def get(self):
            return 0

    with pytest.raises(error, match=message):
        ops.define_class(name, Plain, methods=methods)
    assert len(ops.classes) == len(board.domain("ops")) == 0


def test_operators_and_classes_cannot_share_a_name(demo):
    demo.define("a::B.overload")
    for mistake in (
        lambda: demo.define("demo::Counter.add"),
        lambda: demo.define_class("demo::echo", dict),
        lambda: demo.define_class("a::B", dict),
        lambda: demo.define_class("demo::Counter", dict, replace=True),
    ):
        with pytest.raises(ConflictError):
            mistake()


def test_replacing_a_python_class_must_be_asked_for(demo):
    old = demo.define_class("a::B", type("Old", (), {"get": lambda self: "old"}))()
    demo.impl("a::f(a::B b)", lambda b: b)
    with pytest.raises(ConflictError, match=r"a::B .*replace=True"):
        demo.define_class("a::B", dict)
    new = demo.define_class("a::B", dict, replace=True)(x=1)
    assert old.get() == "old" and demo["a::f"](new) == {"x": 1}
    with pytest.raises(ArgumentTypeError, match="not another class of that name"):
        demo["a::f"](old)
    with pytest.raises(UnknownOperatorError):
        demo["demo::call"]("a::B.get", old)


def test_a_registered_python_class_is_still_a_python_class(ops):
    class Base(abc.ABC):
        @abc.abstractmethod
        def size(self): ...

        @classmethod
        def make(cls):
            return cls()

    class Plain(Base):
        def size(self):
            return 1

        def __len__(self):
            return 2

        @property
        def broken(self):
            raise AttributeError("the property's own")

    size = Plain.size
    cls = ops.define_class("a::B", Plain)

    class Sub(cls):
        def size(self):
            return super().size() + 10

    assert Plain.size is size and type(cls.make()) is cls and len(cls()) == 2
    assert Sub.make().size() == ops.define_class("a::Sub", Sub).make().size() == 11
    with pytest.raises(AttributeError, match="the property's own"):
        _ = cls().broken
    with pytest.raises(TypeError, match="abstract"):
        ops.define_class("a::Base", Base)()
    with pytest.raises(ArgumentTypeError, match="a::C: bool cannot be subclassed"):
        ops.define_class("a::C", bool)
    assert pickle.loads(pickle.dumps(Point(1))) == copy.deepcopy(Point(1)) == Point(1)
    assert pickle.loads(pickle.dumps(Point(2).double))() == 4


def test_an_instance_of_a_registered_builtin_reaches_c_as_an_instance(demo):
    instance = demo.define_class("a::List", list)([1])
    assert demo["demo::rebuild"](instance) is instance
