"""This module opens a library's file, and reads its declarations."""

from __future__ import annotations

import os
import struct

import attrs

from .._native.hosts.ops import libraries
from .._native.hosts.ops.errors import LibraryError
from ._declarations import (
    DEFAULT_KEY,
    ClassDeclaration,
    Declaration,
    MethodDeclaration,
    OperatorDeclaration,
)
from ._parser import parse

_ELF64 = b"\x7fELF\x02\x01"  # little-endian
_ELF_HEADER = struct.Struct("<6s34xQ10xHH2x")  # that mark, e_shoff, e_shentsize and e_shnum


@attrs.frozen
class _Request:
    kind: str  # the name of the C function, without its prefix
    text: str | None
    key: str | None
    function: object
    flags: int
    address: int
    class_name: str | None

    def check(self, path: str) -> None:
        if self.kind == "refuse":
            raise LibraryError(f"{path} refused to load: {self.text or 'it gave no reason'}")
        call = f"{path}: sbo_{self.kind}"
        if self.kind in ("define_class", "method") and self.class_name is None:
            raise LibraryError(f"{call} has no class, or one without a name")
        if self.kind != "define_class" and self.text is None:
            raise LibraryError(f"{call} has a NULL schema")
        call += " for " + " ".join(filter(None, [self.class_name, self.text]))
        if self.kind in ("impl", "method") and self.function is None:
            raise LibraryError(f"{call} has a NULL function")
        if self.flags & ~(libraries.KEEP_GIL | libraries.STATIC * (self.kind == "method")):
            raise LibraryError(f"{call} has flags that it cannot take: {self.flags:#x}")


def open_library(path: str) -> int:
    """Open a library, but refuse a file that was cut short, on which `dlopen` dies of SIGBUS."""
    try:
        with open(path, "rb") as file:
            header, size = file.read(_ELF_HEADER.size), os.fstat(file.fileno()).st_size
    except OSError as error:
        raise LibraryError(f"{path} cannot be loaded: {error.strerror}") from error
    mark, table, entry_size, entries = _ELF_HEADER.unpack(header.ljust(_ELF_HEADER.size, b"\0"))
    if mark == _ELF64 and size < table + entry_size * entries:
        raise LibraryError(f"{path} cannot be loaded: it is cut short at {size:,} bytes")
    return libraries.open_library(path)


def declarations_of(library: int, path: str) -> list[Declaration]:
    requests = [_Request(**fields) for fields in libraries.declarations_of(library)]
    for request in requests:
        request.check(path)
    classes = [each for each in requests if each.kind == "define_class"]
    methods: dict[int, list[MethodDeclaration]] = {each.address: [] for each in classes}
    operators: list[Declaration] = []
    for each in requests:
        if each.kind == "method":
            if each.address not in methods:
                raise LibraryError(f"{path}: {each.class_name} has methods but no sbo_define_class")
            schema = parse(each.text, each.class_name or "")
            static = each.flags & libraries.STATIC
            methods[each.address].append(
                MethodDeclaration(schema, each.function, "static" if static else "instance")
            )
        elif each.kind != "define_class":
            key = DEFAULT_KEY if each.key is None else each.key
            operators.append(OperatorDeclaration(parse(each.text), key, each.function))
    return operators + [_class_of(each, methods[each.address], path) for each in classes]


def _class_of(request: _Request, methods: list[MethodDeclaration], path: str) -> ClassDeclaration:
    schema = parse(f"{request.class_name} {request.text or ''}".rstrip())
    if schema.name != request.class_name:
        raise LibraryError(f"{path}: {request.class_name!r} is not just a class's name")
    return ClassDeclaration(
        schema, tuple(methods), None, request.function, request.address, request.flags
    )
