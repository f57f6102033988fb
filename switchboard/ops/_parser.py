"""This module parses a schema. The grammar is in docs/reference/operators.md."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

import attrs

from .._base.arguments import kind_of
from .._base.errors import ArgumentTypeError, LimitError
from .._base.suggestions import with_suggestions
from .._native.hosts.ops.dtypes import BY_NAME
from .._native.hosts.ops.errors import SchemaError
from ._schema import ESCAPES, Parameter, Schema, Type

MAX_LENGTH = 16_384  # characters
MAX_NAME = 255  # bytes, as for any callback
MAX_DEPTH = 64
_MAX_DIGITS = 400  # more than any float needs, and fewer than int() may refuse

_T = TypeVar("_T")
_WORD = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"""(?P<name>{_WORD}(?:::{_WORD})*(?:\.{_WORD})?)
       | (?P<number>-inf\b|-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
       | (?P<string>"(?:[^"\\]|\\[\\"'nt])*+"|'(?:[^'\\]|\\[\\"'nt])*+')
       | (?P<mark>->|\S)""",
    re.VERBOSE,
)
_KINDS = {
    **{name: name for name in ("Tensor", "int", "float", "bool", "str", "dtype")},
    **{name: name for name in ("Scalar", "Any", "None")},
    **{"SymInt": "int", "ScalarType": "dtype"},  # PyTorch's spellings
}
_CONSTANTS = {
    **{"None": None, "True": True, "False": False, "inf": float("inf"), "nan": float("nan")},
    **BY_NAME,
}


def parse(text: object, owner: str = "") -> Schema:
    """Parse a schema or a bare name. `owner` is the class, if it is a method's."""
    if not isinstance(text, str):
        raise ArgumentTypeError(f"a schema or a name must be a str, not {kind_of(text)}")
    if len(text) > MAX_LENGTH:
        raise LimitError(
            f"the schema {text[:60]!r}... is longer than the limit of {MAX_LENGTH:,} characters"
        )
    return _Parser(text, owner).schema()


class _Parser:
    def __init__(self, text: str, owner: str) -> None:
        self._text = text
        self._owner = owner
        self._tokens: list[re.Match[str]] = []
        for token in _TOKEN.finditer(text):
            self._tokens.append(token)
            if token[0] in ("'", '"'):  # never closed; each later quote would read to the end again
                break
        self._at = 0
        self._depth = 0

    def schema(self) -> Schema:
        name = f"{self._owner}.{self._identifier('a method')}" if self._owner else self._name()
        if len(name.encode()) > MAX_NAME:
            raise LimitError(
                f"the name {name[:60]!r}... is longer than the limit of {MAX_NAME} bytes"
            )
        if not self._peek():
            return Schema(name)
        self._expect("(")
        parameters, positional = self._parameters()
        result = None
        if self._accept("->"):
            result = self._named_type()
            if result == Type("tuple"):
                result = Type("None")
        if self._peek():
            raise self._expected("the end" if result else "'->' or the end")
        return Schema(name, parameters, positional, result)

    def _parameters(self) -> tuple[tuple[Parameter, ...], int]:
        parameters: dict[str, Parameter] = {}
        positional, has_default = None, False
        while not self._accept(")"):
            start = self._at
            if positional is None and self._accept("*"):
                positional = len(parameters)
            else:
                parameter = self._parameter()
                if parameter.name in parameters:
                    raise self._error(f"argument {parameter.name!r} appears twice", start)
                if positional is None and parameter.required and has_default:
                    problem = f"argument {parameter.name!r} needs a default, like the one before"
                    raise self._error(problem, start)
                has_default = not parameter.required
                parameters[parameter.name] = parameter
            self._separator(")")
        return tuple(parameters.values()), len(parameters) if positional is None else positional

    def _parameter(self) -> Parameter:
        kind, name = self._type(), self._identifier("an argument")
        if self._accept("="):
            return Parameter(name, kind, False, self._literal())
        return Parameter(name, kind)

    def _type(self) -> Type:
        kind = self._tuple_type() if self._accept("(") else self._plain_type()
        while self._peek() in ("[", "?"):
            if self._accept("?"):
                kind = attrs.evolve(kind, optional=True)
                continue
            self._expect("[")
            length = self._length() if self._kind() == "number" else None
            self._expect("]")
            kind = Type("list", (kind,), length)
            self._check_depth(self._depth + kind.depth)
        return kind

    def _named_type(self) -> Type:
        """Parse the type of a result or of a tuple's item, and skip the name that it may have."""
        kind = self._type()
        if self._kind() == "name":
            self._identifier("a result")
        return kind

    def _tuple_type(self) -> Type:
        items = self._items(self._named_type, ")")
        return items[0] if self._is_grouping(items) else Type("tuple", tuple(items))

    def _plain_type(self) -> Type:
        name = self._name("a type")
        if "::" in name and "." not in name:
            return Type(name)
        if name not in _KINDS:
            problem = with_suggestions(f"unknown type {name[:60]!r}", name[:60], list(_KINDS))
            raise self._error(problem, self._at - 1)
        alias = ""
        if name == "Tensor" and self._accept("("):
            alias = f"({self._identifier('an alias')}{'!' * self._accept('!')})"
            self._expect(")")
        elif name == "Tensor" and self._accept("!"):
            alias = "!"
        return Type(_KINDS[name], alias=alias)

    def _length(self) -> int:
        length = self._number()
        if not isinstance(length, int) or not 0 <= length < 2**31:
            raise self._error(f"a list cannot have the length {length}", self._at - 1)
        return length

    def _literal(self) -> object:
        if self._accept("["):
            return self._items(self._literal, "]")
        if self._accept("("):
            items = self._items(self._literal, ")")
            return items[0] if self._is_grouping(items) else tuple(items)
        if self._kind() == "number":
            return self._number()
        if self._kind() == "string":
            return re.sub(r"\\(.)", lambda match: ESCAPES[match[1]], self._take()[1:-1])
        if self._peek() in _CONSTANTS:
            return _CONSTANTS[self._take()]
        raise self._expected("a number, a quoted string, True, False, None, a dtype or a list")

    def _number(self) -> int | float:
        text = self._take()
        if len(text) > _MAX_DIGITS:
            raise self._error("the number has too many digits", self._at - 1)
        return int(text) if text.removeprefix("-").isdigit() else float(text)

    def _items(self, item: Callable[[], _T], end: str) -> list[_T]:
        self._depth += 1
        self._check_depth(self._depth)
        items = []
        while not self._accept(end):
            items.append(item())
            self._separator(end)
        self._depth -= 1
        return items

    def _is_grouping(self, items: list[_T]) -> bool:
        """Return whether the last parentheses only group: `(x)` is x, `(x,)` a tuple."""
        return len(items) == 1 and self._tokens[self._at - 2][0] != ","

    def _separator(self, end: str) -> None:
        if self._peek() != end and not self._accept(","):
            raise self._expected(f"',' or {end!r}")

    def _check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise LimitError(f"{self._subject()} is nested past the limit of {MAX_DEPTH} levels")

    def _name(self, what: str = "a name") -> str:
        if self._kind() != "name":
            raise self._expected(what)
        return self._take()

    def _identifier(self, whose: str) -> str:
        if not self._peek().isidentifier():
            raise self._expected(f"the name of {whose}")
        return self._take()

    def _peek(self) -> str:
        return self._tokens[self._at][0] if self._at < len(self._tokens) else ""

    def _kind(self) -> str | None:
        return self._tokens[self._at].lastgroup if self._peek() else None

    def _take(self) -> str:
        self._at += 1
        return self._tokens[self._at - 1][0]

    def _accept(self, mark: str) -> bool:
        found = self._peek() == mark
        self._at += found
        return found

    def _expect(self, mark: str) -> None:
        if not self._accept(mark):
            raise self._expected(repr(mark))

    def _expected(self, what: str) -> SchemaError:
        found = repr(self._peek()[:60]) if self._peek() else "the end"
        return self._error(f"expected {what}, but found {found}", self._at)

    def _error(self, problem: str, token: int) -> SchemaError:
        start = self._tokens[token].start() if token < len(self._tokens) else len(self._text)
        return SchemaError(f"{self._subject()}, at character {start + 1}: {problem}")

    def _subject(self) -> str:
        shown = f"{self._text[:200]!r}{'...' if len(self._text) > 200 else ''}"
        return f"the schema {shown}" + (f" of {self._owner}" if self._owner else "")
