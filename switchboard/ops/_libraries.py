"""From the calls that a library's SBO_LIBRARY made, to declarations."""

from __future__ import annotations

import attrs

from .._core.ops import libraries
from .._core.ops.errors import LibraryError
from ._declarations import (
    DEFAULT_KEY,
    ClassDeclaration,
    Declaration,
    MethodDeclaration,
    OperatorDeclaration,
)
from ._parser import parse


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
