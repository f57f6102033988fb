"""The registry holds operators and classes by name, and adds to them all at once or not at all."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, overload

from .._base.arguments import kind_of
from .._base.errors import ArgumentTypeError, ArgumentValueError, ConflictError, SwitchboardError
from .._base.suggestions import with_suggestions
from .._board.board import Switchboard, default
from .._native.hosts.ops.errors import LibraryError, UnknownOperatorError
from .._native.hosts.ops.operators import Method, Operator, update
from .._native.hosts.ops.tables import NativeInstance, OperatorTable
from . import _classes, _libraries
from ._declarations import DEFAULT_KEY, ClassDeclaration, Declaration, OperatorDeclaration
from ._parser import parse
from ._schema import Schema

_F = TypeVar("_F", bound=Callable[..., Any])
_C = TypeVar("_C", bound=type)

_lock = threading.RLock()  # for changes to any registry. Calls never take it.


def _after_fork_in_child() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_after_fork_in_child)


class _Classes(Mapping[str, Any]):
    def __init__(self, classes: dict[str, type]) -> None:
        self._classes = classes

    def __getitem__(self, name: str) -> Any:
        found = self._classes.get(name)
        if found is None:
            message = with_suggestions(f"unknown class {name!r}", str(name), list(self._classes))
            raise UnknownOperatorError(message)
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._classes))

    def __len__(self) -> int:
        return len(self._classes)


class Registry(OperatorTable):
    """A registry holds operators and classes by name.

    `registry[name]` is an `Operator`, `name in registry` tests for one, and iterating gives their
    names. Any thread may register while others call, and calls take no lock.

    >>> ops = Registry()
    >>> @ops.impl("demo::scale(float x, float by=2.0) -> float")
    ... def scale(x, by):
    ...     return x * by
    >>> ops["demo::scale"](3)
    6.0

    Each call is a span, whose payload is a `Call`. A constructor's callback has the class's name,
    and a method's is like `demo::Counter.add`. Finalizing the board or muting a callback never
    stops an operator.

    Args:
        board: The board of those spans, which is by default the process's.
        domain: Their domain, which registries may share.
    """

    def __init__(self, *, board: Switchboard | None = None, domain: str = "ops") -> None:
        if not isinstance(board, Switchboard | None):
            raise ArgumentTypeError(f"board must be a Switchboard, not {kind_of(board)}")
        self._board = default() if board is None else board
        self._domain = self._board.add_domain(domain).name
        self._libraries: set[int] = set()
        self._owners: set[str] = set()  # of the operators' names, what comes before a dot

    @property
    def classes(self) -> Mapping[str, Any]:
        """This maps the names of the registered classes to their types."""
        return _Classes(self._classes)

    def define(self, schema: str) -> Operator:
        """Declare an operator by its schema or a bare name, and return it.

        A schema can be repeated, or follow a bare name. Changing it is a `ConflictError`.
        """
        declaration = OperatorDeclaration(parse(schema))
        self._add([declaration], replace=False)
        return self[declaration.schema.name]

    @overload
    def impl(self, name: str, function: _F, *, key: str = ..., replace: bool = ...) -> _F: ...
    @overload
    def impl(self, name: str, *, key: str = ..., replace: bool = ...) -> Callable[[_F], _F]: ...
    def impl(
        self, name: str, function: Any = ..., *, key: str = DEFAULT_KEY, replace: bool = False
    ) -> Any:
        """Implement an operator for one key, and return the function.

        Without `function`, this is a decorator. `name` may be a whole schema, and the operator need
        not have been defined. The `key` is a device's, such as "CUDA", or "CatchAll" for any.
        Without `replace`, a key that has an implementation already is a `ConflictError`.
        """
        schema = parse(name)

        def register(function: _F) -> _F:
            if not callable(function):
                raise ArgumentTypeError(
                    f"{schema.name}: an implementation must be callable, not {kind_of(function)}"
                )
            self._add([OperatorDeclaration(schema, key, function)], replace)
            return function

        return register if function is ... else register(function)

    @overload
    def define_class(
        self, name: str, cls: _C, *, methods: Iterable[str] | None = ..., replace: bool = ...
    ) -> _C: ...
    @overload
    def define_class(
        self, name: str, *, methods: Iterable[str] | None = ..., replace: bool = ...
    ) -> Callable[[_C], _C]: ...
    def define_class(
        self,
        name: str,
        cls: Any = ...,
        *,
        methods: Iterable[str] | None = None,
        replace: bool = False,
    ) -> Any:
        """Register a Python class, and return a subclass whose methods are operators.

        The constructor and the public methods become operators, static and class methods too. The
        class's dunders work as ever, but are no operators, and `__del__` is the destructor.

        >>> ops = Registry()
        >>> @ops.define_class("demo::Counter(int start=0)", methods=["add(int amount) -> int"])
        ... class Counter:
        ...     def __init__(self, start):
        ...         self.value = start
        ...     def add(self, amount):
        ...         return self.value + amount
        >>> ops.classes["demo::Counter"](5).add(2)
        7

        Args:
            name: The class's name, or its constructor's schema.
            cls: The class. Without it, this is a decorator.
            methods: Names or schemas, which leave `self` out. They may name private methods, but
                no dunder.
            replace: Whether it may take the place of an earlier Python class. A C class neither
                replaces another nor can be replaced.
        """
        schema = parse(name)

        def register(cls: type) -> type:
            with _lock:
                self._add([_classes.declare_python_class(schema, cls, methods)], replace)
                return self._classes[schema.name]

        return register if cls is ... else register(cls)

    def load_library(self, path: str | os.PathLike[str], *, replace: bool = False) -> None:
        """Register all that a C library declares, or nothing.

        With `replace`, its implementations take the place of earlier ones. Without, those are a
        `ConflictError`, and loading the same library again changes nothing. A relative `path`
        starts at the current folder. A library is never unloaded, so a rebuilt one needs another
        path or process.
        """
        if not isinstance(path, str | bytes | os.PathLike):
            raise ArgumentTypeError(f"a library is given by its path, not {kind_of(path)}")
        name = str(Path(os.fsdecode(path)).absolute())  # or dlopen would search for it
        if "\0" in name:
            raise ArgumentValueError(f"the path {name!r} has a null character")
        library = _libraries.open_library(name)
        try:
            with _lock:
                if replace or library not in self._libraries:
                    self._add(_libraries.declarations_of(library, name), replace)
                    self._libraries.add(library)
        except LibraryError:
            raise
        except SwitchboardError as error:
            raise type(error)(f"{name}: {error}") from None

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._operators

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._operators))

    def __repr__(self) -> str:
        return f"<Registry of {len(self._operators)} operators and {len(self._classes)} classes>"

    def _unknown(self, name: object) -> Exception:
        if not isinstance(name, str):
            return ArgumentTypeError(f"an operator's name must be a str, not {kind_of(name)}")
        if name in self._classes:
            return UnknownOperatorError(f"{name} is a class, not an operator: see `classes`")
        name, owner = name[:300], name.partition(".")[0]
        names = self._members if owner in self._classes else self._operators
        return UnknownOperatorError(with_suggestions(f"unknown operator {name!r}", name, [*names]))

    def _add(self, declarations: list[Declaration], replace: bool) -> None:
        operators = [each for each in declarations if isinstance(each, OperatorDeclaration)]
        with _lock:
            classes = [  # less those of a library that is being loaded again
                each
                for each in declarations
                if isinstance(each, ClassDeclaration) and each.address not in self._native_classes
            ]
            self._check_operators(operators, replace)
            self._check_classes(classes, operators, replace)
            signatures = [each.schema.signature(self._classes) for each in operators]
            types = [_classes.new_type(each) for each in classes]
            members = [
                _classes.add_operators(cls, each, self._new_member)
                for cls, each in zip(types, classes, strict=True)
            ]
            targets = {
                name: self._operators.get(name) or self._new_operator(name, None)
                for name in dict.fromkeys(each.schema.name for each in operators)
            }
            # Nothing fails from here on.
            for declared, cls, callables in zip(classes, types, members, strict=True):
                self._publish_class(declared, cls, callables)
            for each, signature in zip(operators, signatures, strict=True):  # schemas go first
                update(targets[each.schema.name], each.schema.text, signature, {})
            added: dict[str, dict[str, object]] = {name: {} for name in targets}
            for each in operators:
                if each.function is not None:
                    added[each.schema.name][each.key] = each.function
            for name, operator in targets.items():
                update(operator, None, None, added[name])
            self._operators.update(targets)
            self._owners.update(name.partition(".")[0] for name in targets)

    def _check_operators(self, declarations: list[OperatorDeclaration], replace: bool) -> None:
        schemas: dict[str, str | None] = {}
        implemented: set[tuple[str, str]] = set()
        for each in declarations:
            name, text = each.schema.name, each.schema.text
            old = self._operators.get(name)
            if name.partition(".")[0] in self._classes:
                raise ConflictError(f"{name} is the name of a class, or of a method of one")
            earlier = schemas.get(name) or (old.schema if old else None)
            if text and earlier and text != earlier:
                raise ConflictError(f"{name} is already defined as {earlier}, so not as {text}")
            schemas[name] = text or earlier
            if each.function is None:
                continue
            if (name, each.key) in implemented:
                raise ConflictError(f"{name} is implemented twice for the key {each.key!r}")
            if old and each.key in old.keys and not replace:
                raise ConflictError(
                    f"{name} already has an implementation for the key {each.key!r}; "
                    "pass replace=True to replace it"
                )
            implemented.add((name, each.key))

    def _check_classes(
        self, classes: list[ClassDeclaration], operators: list[OperatorDeclaration], replace: bool
    ) -> None:
        taken = {each.schema.name.partition(".")[0] for each in operators}
        for each in classes:
            name = each.schema.name
            old = self._classes.get(name)
            if name in taken or name in self._owners:
                raise ConflictError(f"the name of the class {name} is already in use")
            if old and (each.base is None or issubclass(old, NativeInstance)):
                # Compiled code would get instances of a class that it does not know.
                raise ConflictError(
                    f"the class {name} is already defined, and a C class neither replaces "
                    "another nor can be replaced"
                )
            if old and not replace:
                raise ConflictError(
                    f"the class {name} is already defined; pass replace=True to replace it"
                )
            taken.add(name)
            for schema in (each.schema, *(method.schema for method in each.methods)):
                schema.signature(self._classes)  # a bad default is found before the board changes

    def _publish_class(
        self, declaration: ClassDeclaration, cls: type, members: dict[str, object]
    ) -> None:
        name = declaration.schema.name
        if declaration.base is None:
            self._native_classes[declaration.address] = cls, declaration.flags
        if name in self._classes:
            for old in [each for each in self._members if each.startswith(f"{name}.")]:
                if old not in members:
                    del self._members[old]
        self._members.update(members)
        self._classes[name] = cls

    def _new_operator(self, name: str, receiver: type | None) -> Operator:
        callback = self._board.add_domain(self._domain).add(name)
        return (Operator if receiver is None else Method)(name, callback, self, receiver)

    def _new_member(self, schema: Schema, function: object, receiver: type | None) -> Operator:
        operator = self._new_operator(schema.name, receiver)
        functions = {} if function is None else {DEFAULT_KEY: function}
        update(operator, schema.text, schema.signature(self._classes), functions)
        return operator
