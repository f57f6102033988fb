"""A dump's manifest.json describes its launch. Users may edit it, so all of it is checked."""

# Ruff takes our makers of fields for defaults.
# ruff: noqa: RUF009

from __future__ import annotations

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from attrs import field
from attrs.validators import in_, instance_of, optional

from switchboard import SwitchboardError

from ...sources.device import Kind
from ._errors import DumpError
from ._types import ArgumentType

FORMAT = 1
MAX_BYTES = 4 << 20
NAME, BINARY, SOURCE = "manifest.json", "code.bin", "source.cl"


def memory_file(number: int, site: str) -> str:
    return f"memory-{number}.{site}.npy"


def _is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**63


def _is_counts(value: object, fewest: int = 3) -> bool:
    return isinstance(value, list) and fewest <= len(value) <= 3 and all(map(_is_count, value))


def _must(holds: Callable[[Any], bool], what: str, **options: Any) -> Any:
    def validate(_: object, attribute: Any, value: object) -> None:
        if not holds(value):
            raise ValueError(f"{attribute.name} must be {what}, not {repr(value)[:60]}")

    return field(validator=validate, **options)


def _count() -> Any:
    return _must(_is_count, "a whole number, 0 or more")


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value.isprintable()


def _list_of(kind: type) -> Any:
    def convert(items: Any) -> list[Any]:
        if not isinstance(items, list) or not all(isinstance(each, dict | kind) for each in items):
            raise ValueError(f"there must be a list of objects in place of {repr(items)[:60]}")
        return [each if isinstance(each, kind) else kind(**each) for each in items]

    return field(converter=convert)


@attrs.frozen(kw_only=True)
class MemoryEntry:
    """This describes what was kept of an allocation, from byte `start` of it."""

    start: int = _count()
    size: int = _count()
    addressed: bool = field(validator=instance_of(bool))


@attrs.frozen(kw_only=True)
class PointerEntry:
    """A pointer lies at byte `at` of an argument. `offset` is into what was kept of a memory."""

    at: int = _count()
    memory: int = _count()
    offset: int = _count()
    size: int = _count()


@attrs.frozen(kw_only=True)
class ArgumentEntry:
    """A scalar has a `value` where JSON can hold that exactly, and otherwise `bytes`, in hex."""

    name: str | None = _must(lambda name: name is None or _is_text(name), "text or null")
    kind: Kind = field(validator=in_(("value", "buffer", "local", "opaque")))
    size: int = _count()
    declared: str | None = field(validator=optional(instance_of(str)))
    type: str | None = _must(lambda text: text is None or bool(ArgumentType.parse(text)), "a type")
    value: int | float | None = _must(
        lambda value: value is None or value.__class__ in (int, float), "a number or null"
    )
    bytes: str | None = field(validator=optional(instance_of(str)))
    pointers: list[PointerEntry] = _list_of(PointerEntry)

    def __attrs_post_init__(self) -> None:
        is_sized = self.kind == "local" or (self.kind == "buffer" and not self.pointers)
        size = len(self.content)
        if size != self.size and not (size == 0 and (is_sized or self.kind == "opaque")):
            raise ValueError(f"an argument of {self.size} bytes has {size}")
        if self.kind == "buffer" and not self.pointers and any(self.content):
            raise ValueError("a buffer argument points to no memory")
        if any(each.at + 8 > size for each in self.pointers):
            raise ValueError(f"a pointer lies outside its argument's {size} bytes")
        if self.type and self.kind != "local" and self.room < self.parsed.size_within(self.room):
            raise ValueError(f"{self.type} does not fit in {self.room} bytes")

    @property
    def parsed(self) -> ArgumentType:
        return ArgumentType.parse(self.type or "u8")

    @property
    def room(self) -> int:
        """This is the number of bytes that `type` describes."""
        return self.pointers[0].size if self.kind == "buffer" and self.pointers else self.size

    @property
    def content(self) -> Any:
        if self.value is None:
            return bytes.fromhex(self.bytes or "")
        if self.bytes is not None or self.type is None:
            raise ValueError("an argument with a value has a type, and no bytes")
        with np.errstate(over="raise"):
            scalar = np.array(self.value, self.parsed.dtype)
        if scalar.dtype.kind != "f" and scalar != self.value:
            raise ValueError(f"{self.value} is not a value of {self.type}")
        return scalar.tobytes()


def as_value(content: bytes, type: ArgumentType | None) -> dict[str, Any]:
    """Return the `value` and `bytes` of an argument."""
    if type is not None and type.dtype.itemsize == len(content) and type.element != "bf16":
        value = np.frombuffer(content, type.dtype).item()
        if math.isfinite(value):
            return {"value": value, "bytes": None}
    return {"value": None, "bytes": content.hex()}


@attrs.frozen(kw_only=True)
class Manifest:
    format: int = _must(lambda given: given == FORMAT, f"the number {FORMAT}", default=FORMAT)
    runtime: str = field(validator=instance_of(str))
    kernel: str = _must(_is_text, "text")
    symbol: str = _must(_is_text, "text")
    index: int = _count()
    nth: int = _count()
    device: dict[str, str] = _must(
        lambda device: (
            isinstance(device, dict) and all(isinstance(v, str) for v in device.values())
        ),
        "an object of texts",
    )
    options: str = _must(lambda text: isinstance(text, str) and "\0" not in text, "text")
    grid: list[int] = _must(_is_counts, "three whole numbers")
    block: list[int] = _must(_is_counts, "three whole numbers")
    shared: int = _count()
    auto_block: bool = field(validator=instance_of(bool))
    details: dict[str, Any] = _must(
        lambda details: (
            isinstance(details, dict)
            and all(isinstance(v, bool | None) or _is_counts(v, 1) for v in details.values())
        ),
        "an object of flags and sizes",
    )
    memories: list[MemoryEntry] = _list_of(MemoryEntry)
    arguments: list[ArgumentEntry] = _list_of(ArgumentEntry)
    obstacles: list[str] = _must(
        lambda texts: isinstance(texts, list) and all(map(_is_text, texts)), "a list of texts"
    )

    def __attrs_post_init__(self) -> None:
        for at, argument in enumerate(self.arguments):
            for each in argument.pointers:
                memories = self.memories[each.memory : each.memory + 1]
                if not memories or not 0 < each.size <= memories[0].size - each.offset:
                    raise ValueError(f"argument {at} points outside memory {each.memory}")

    def to_json(self) -> str:
        return json.dumps(attrs.asdict(self), indent=1) + "\n"


def parse(content: bytes) -> Manifest:
    """Return the manifest, or raise `ValueError` with the cause."""
    if len(content) > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        fields = json.loads(content)
        if not isinstance(fields, dict) or "format" not in fields:
            raise ValueError("it states no format")
        if _is_count(format := fields["format"]) and format > FORMAT:
            raise ValueError(f"it has format {format}, newer than {FORMAT}: upgrade switchboard")
        return Manifest(**fields)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except (json.JSONDecodeError, UnicodeError) as error:
        raise ValueError(f"it is not JSON: {error}") from None
    except (TypeError, ValueError, ArithmeticError, SwitchboardError) as error:
        raise ValueError(str(error.args[0]).replace(".__init__()", "")[:300]) from None


def read(folder: Path) -> Manifest:
    try:
        with (folder / NAME).open("rb") as file:
            return parse(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise DumpError(
            f"{folder} is not a dump: {NAME}: {error.strerror}. "
            "Give a folder such as dumps/launch-3"
        ) from None
    except ValueError as error:
        raise DumpError(f"{folder / NAME} cannot be used: {error}") from None
