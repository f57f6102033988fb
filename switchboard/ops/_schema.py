"""These are the parts of a parsed schema. `str` of each is its canonical spelling."""

from __future__ import annotations

import attrs

from .._native.hosts.ops import signatures
from .._native.hosts.ops.errors import ConversionError, SchemaError
from .._native.hosts.ops.signatures import Check

ESCAPES = {"\\": "\\", '"': '"', "'": "'", "n": "\n", "t": "\t"}
_ESCAPED = str.maketrans({plain: f"\\{code}" for code, plain in ESCAPES.items() if code != "'"})


@attrs.frozen
class Type:
    kind: str  # as Check takes it
    items: tuple[Type, ...] = ()
    length: int | None = None
    optional: bool = False
    alias: str = ""  # of a Tensor, such as "(a!)"

    @property
    def written(self) -> bool:
        return "!" in self.alias or any(item.written for item in self.items)

    @property
    def depth(self) -> int:
        return max((item.depth + 1 for item in self.items), default=int(self.kind == "tuple"))

    def check(self, classes: dict[str, type]) -> Check:
        items = tuple(item.check(classes) for item in self.items)
        return Check(self.kind, str(self), self.optional, self.written, items, self.length, classes)

    def __str__(self) -> str:
        if self.kind == "list":
            text = f"{self.items[0]}[{'' if self.length is None else self.length}]"
        elif self.kind == "tuple":
            text = _in_parentheses(list(map(str, self.items)))
        else:
            text = self.kind + self.alias
        return f"{text}?" if self.optional else text


@attrs.frozen
class Parameter:
    name: str
    type: Type
    required: bool = True
    default: object = None

    def __str__(self) -> str:
        return f"{self.type} {self.name}" + ("" if self.required else f"={_spell(self.default)}")


@attrs.frozen
class Schema:
    name: str
    parameters: tuple[Parameter, ...] | None = None  # None for a bare name
    positional: int = 0
    result: Type | None = None

    @property
    def text(self) -> str | None:
        if self.parameters is None:
            return None
        parts = list(map(str, self.parameters))
        if self.positional < len(parts):
            parts.insert(self.positional, "*")
        result = "" if self.result is None else f" -> {self.result}"
        return f"{self.name}({', '.join(parts)}){result}"

    def signature(self, classes: dict[str, type]) -> signatures.Signature | None:
        """Return the native signature.

        Class names are looked up in `classes` at each call, so they may be defined later.
        """
        if self.parameters is None:
            return None
        parameters = []
        for each in self.parameters:
            check = each.type.check(classes)
            try:
                default = None if each.required else check(each.default)
            except ConversionError as problem:
                complaint = problem.about(f"the default of argument {each.name!r}")
                raise SchemaError(f"{self.name}: {complaint}") from None
            parameters.append(signatures.Parameter(each.name, check, each.required, default))
        result = None if self.result is None else self.result.check(classes)
        return signatures.Signature(self.name, tuple(parameters), self.positional, result)


def _in_parentheses(items: list[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def _spell(value: object) -> str:
    if isinstance(value, str):
        return f'"{value.translate(_ESCAPED)}"'
    if isinstance(value, list):
        return f"[{', '.join(map(_spell, value))}]"
    if isinstance(value, tuple):
        return _in_parentheses(list(map(_spell, value)))
    return str(value)
