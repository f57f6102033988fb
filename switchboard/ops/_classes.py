"""A registered class is a Python type whose constructor and methods are operators."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from types import FunctionType, new_class
from typing import Any, Literal

from .._base.arguments import kind_of
from .._base.errors import ArgumentTypeError
from .._base.suggestions import with_suggestions
from .._native.hosts.ops.errors import OperatorError, UnknownMethodError
from .._native.hosts.ops.operators import Method, Operator
from .._native.hosts.ops.tables import NativeInstance, PythonInstance
from ._declarations import ClassDeclaration, MethodDeclaration
from ._parser import parse
from ._schema import Schema

# From a schema, an implementation or None, and the type of `self` or None.
NewOperator = Callable[[Schema, object, type | None], Operator]

_BINDINGS: dict[type, Literal["instance", "static", "class"]] = {
    FunctionType: "instance",
    Method: "instance",
    staticmethod: "static",
    classmethod: "class",
}


def _unknown_method(cls: type, name: str) -> UnknownMethodError:
    """Return the error without near names, which `hasattr` would pay for and a traceback adds."""
    return UnknownMethodError(f"{cls.__name__} has no method or attribute {name!r}")


class _Class(type):
    def __call__(cls, /, *args: Any, **kwargs: Any) -> Any:
        constructor = vars(cls).get("__constructor__")
        if constructor is None:  # a subclass that is not registered
            return super().__call__(*args, **kwargs)
        instance = constructor(*args, **kwargs)
        if type(instance) is not cls and issubclass(cls, NativeInstance):
            raise OperatorError(
                f"{cls.__name__}: the constructor must return an instance, not {kind_of(instance)}"
            )
        return instance

    def __getattr__(cls, name: str) -> Any:
        raise _unknown_method(cls, name)


class _MissingMethods:
    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if any(name in vars(each) for each in type(self).__mro__):
            return object.__getattribute__(self, name)  # a property's or a slot's own error
        raise _unknown_method(type(self), name)


class _Native(NativeInstance, _MissingMethods, metaclass=_Class):
    __slots__ = ()

    def __init_subclass__(cls) -> None:
        if cls.__bases__ != (_Native,):
            names = ", ".join(base.__name__ for base in cls.__bases__ if issubclass(base, _Native))
            raise ArgumentTypeError(f"{names} is written in C, and cannot be subclassed")

    def __reduce_ex__(self, protocol: object) -> Any:
        raise ArgumentTypeError(f"{kind_of(self)} is written in C, and cannot be copied or pickled")


def declare_python_class(
    schema: Schema, cls: type, methods: Iterable[str] | None
) -> ClassDeclaration:
    if not isinstance(cls, type):
        raise ArgumentTypeError(f"{schema.name}: a class is needed, not {kind_of(cls)}")
    if isinstance(methods, str) or not isinstance(methods, Iterable | None):
        raise ArgumentTypeError(
            f"{schema.name}: methods must be a list of names or schemas, not {kind_of(methods)}"
        )
    members = {name: value for each in cls.__mro__[::-1] for name, value in vars(each).items()}
    members = {name: value for name, value in members.items() if type(value) in _BINDINGS}
    public = [name for name in members if not name.startswith("_")]
    chosen = [parse(text, schema.name) for text in methods or ()]
    named = {each.name for each in chosen}
    chosen += [parse(name, schema.name) for name in public if f"{schema.name}.{name}" not in named]
    declared = []
    for each in chosen:
        member = members.get(each.name.rpartition(".")[2])
        function = getattr(member, "__func__", member)
        method = MethodDeclaration(each, function, _BINDINGS.get(type(member), "instance"))
        if member is None:
            message = f"{schema.name}: {cls.__qualname__} has no method {method.attribute!r}"
            raise UnknownMethodError(with_suggestions(message, method.attribute, public))
        declared.append(method)
    return ClassDeclaration(schema, tuple(declared), base=cls)


def new_type(declaration: ClassDeclaration) -> type:
    """Return the type, without operators.

    A Python class is subclassed, so that it stays as it is.
    """
    name, base = declaration.schema.name, declaration.base
    if base is None:
        return _Class(name, (_Native,), {"__slots__": (), "__module__": "switchboard.ops"})
    body = {"__slots__": (), "__doc__": base.__doc__}
    body |= {"__module__": base.__module__, "__qualname__": base.__qualname__}  # for pickle
    mixins = [each for each in (PythonInstance, _MissingMethods) if not issubclass(base, each)]
    meta = type(base)
    if not issubclass(meta, _Class):
        meta = _Class if meta is type else type(meta.__name__, (_Class, meta), {})
    try:
        return new_class(name, (base, *mixins), {"metaclass": meta}, lambda ns: ns.update(body))
    except TypeError as error:
        raise ArgumentTypeError(f"{name}: {base.__name__} cannot be subclassed: {error}") from error


def add_operators(
    cls: type, declaration: ClassDeclaration, new_operator: NewOperator
) -> dict[str, object]:
    """Make the constructor and the methods operators, and return what C may call, by name."""
    constructor = declaration.constructor
    if declaration.base is not None:
        constructor = super(_Class, cls).__call__  # type: ignore[misc]
    cls.__constructor__ = new_operator(declaration.schema, constructor, None)  # type: ignore[attr-defined]
    members: dict[str, object] = {cls.__name__: cls}
    for method in declaration.methods:
        receiver = {"instance": cls, "static": None, "class": type}[method.binding]
        operator: Any = new_operator(method.schema, method.function, receiver)
        if method.binding != "instance":
            operator = (staticmethod if method.binding == "static" else classmethod)(operator)
        setattr(cls, method.attribute, operator)
        members[method.schema.name] = getattr(cls, method.attribute)
    return members
