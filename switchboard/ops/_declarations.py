"""A declaration is what Python or a library asks a registry to add."""

from __future__ import annotations

from typing import Literal

import attrs

from .._base.arguments import kind_of
from .._base.errors import ArgumentTypeError, ArgumentValueError
from .._native.hosts.ops.errors import SchemaError
from ._schema import Schema

DEFAULT_KEY = "CatchAll"


@attrs.frozen
class OperatorDeclaration:
    schema: Schema
    key: str = attrs.field(default=DEFAULT_KEY)
    function: object = None  # None only defines it

    @key.validator
    def _check_key(self, _: object, key: object) -> None:
        if not isinstance(key, str):
            raise ArgumentTypeError(f"{self.schema.name}: a key must be a str, not {kind_of(key)}")
        if not key.isidentifier():
            raise ArgumentValueError(
                f"{self.schema.name}: a key is one word, such as 'CPU', not {key[:60]!r}"
            )


@attrs.frozen
class MethodDeclaration:
    schema: Schema = attrs.field()
    function: object
    binding: Literal["instance", "static", "class"]

    @property
    def attribute(self) -> str:
        return self.schema.name.rpartition(".")[2]

    @schema.validator
    def _refuse_dunder(self, _: object, schema: Schema) -> None:
        if self.attribute.startswith("__") and self.attribute.endswith("__"):
            raise SchemaError(f"{schema.name}: a method cannot have a dunder name")


@attrs.frozen
class ClassDeclaration:
    schema: Schema = attrs.field()  # the constructor's
    methods: tuple[MethodDeclaration, ...] = attrs.field()
    base: type | None = None  # of a Python class. The rest are a C class's.
    constructor: object = None
    address: int = 0
    flags: int = 0

    @schema.validator
    def _check_name(self, _: object, schema: Schema) -> None:
        if "::" not in schema.name or "." in schema.name:
            raise SchemaError(f"a class is named as 'namespace::Name', not {schema.name!r}")

    @methods.validator
    def _refuse_repeats(self, _: object, methods: tuple[MethodDeclaration, ...]) -> None:
        names: set[str] = set()
        for method in methods:
            if method.attribute in names:
                raise SchemaError(f"the method {method.schema.name} is declared twice")
            names.add(method.attribute)


Declaration = OperatorDeclaration | ClassDeclaration
