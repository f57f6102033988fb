"""This lists the public Python names and signatures, as one fact to a line.

It looks only at what the package itself defines, so that every CPython gives the same lines.
"""

import ast
import enum
import inspect
import sys
from collections import defaultdict
from importlib import import_module
from pathlib import Path

import switchboard

PACKAGE = Path(switchboard.__file__).parent
PROTOCOLS = {
    f"__{name}__"
    for name in ("aenter", "aexit", "await", "contains", "enter", "exit", "getitem", "iter", "len")
}
CALLED = {"__init__", "__call__"}
# Users are handed these, so their constructors are private.
HANDED_OUT = {"Callback", "Domain", "Event", "HookCaller", "Registration", "Span", "Subscriber"}


def public_modules():
    """Find the modules with an `__all__`, and no private part in their name."""
    for path in sorted(PACKAGE.rglob("*.py")):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        parts = [part for part in parts if part != "__init__"]
        if not any(part.startswith("_") for part in parts) and "__all__" in path.read_text():
            module = import_module(".".join(parts))
            if hasattr(module, "__all__"):
                yield module


def shown(default):
    if isinstance(default, tuple):
        return f"({', '.join(map(shown, default))})"
    return repr(default) if type(default) in (type(None), bool, int, float, str) else "..."


def signature_facts(name, function, skipped=0):
    """A new optional parameter only adds a line. A new required one changes the first."""
    parameters = list(inspect.signature(function).parameters.values())[skipped:]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    required = [p.name for p in named if p.default is p.empty]
    yield f"{name}() requires {', '.join(required) or 'nothing'}"
    for position, p in enumerate(parameters):
        default = "" if p.default is p.empty else f"={shown(p.default)}"
        yield (
            f"{name}() takes "
            + {
                p.POSITIONAL_ONLY: f"{p.name}{default} only at {position}",
                p.POSITIONAL_OR_KEYWORD: f"{p.name}{default} at {position}",
                p.KEYWORD_ONLY: f"{p.name}{default} by name",
                p.VAR_POSITIONAL: f"any more from {position}",
                p.VAR_KEYWORD: "any more by name",
            }[p.kind]
        )


def definitions(owner):
    """Return the syntax of a class or a function. For a compiled one, that is in its stub."""
    path = Path(sys.modules[owner.__module__].__file__)
    if path.suffix == ".so":
        path = path.with_name(owner.__module__.rpartition(".")[2] + ".pyi")
    nodes = ast.walk(ast.parse(path.read_text()))
    return [node for node in nodes if getattr(node, "name", None) == owner.__name__]


def from_stub(node):
    unknown_names = defaultdict(lambda: ...)
    source = f"from __future__ import annotations\ndef stub({ast.unparse(node.args)}): pass"
    exec(source, {}, unknown_names)
    return unknown_names["stub"]


def instance_attributes(definition):
    for node in definition.body:
        if isinstance(node, ast.AnnAssign):
            yield node.target.id
    for node in ast.walk(definition):
        match node:
            case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store()):
                yield node.attr


def members(kind):
    """Give each function with how many parameters are implied, or None for an attribute."""
    found = {}
    for base in reversed(kind.__mro__):
        if base.__module__.partition(".")[0] != kind.__module__.partition(".")[0]:
            continue
        stubs = {}
        for definition in definitions(base):
            stubs |= {n.name: n for n in definition.body if isinstance(n, ast.FunctionDef)}
            if not sys.modules[base.__module__].__file__.endswith(".so"):
                found = dict.fromkeys(instance_attributes(definition)) | found
        for name, member in vars(base).items():
            function = getattr(member, "__func__", member)
            implied = not isinstance(member, staticmethod)
            if inspect.isfunction(function):
                found[name] = function, implied
            elif callable(function) and name in stubs:
                found[name] = from_stub(stubs[name]), implied
            elif name not in CALLED:
                found[name] = None
    return found


def class_facts(name, kind, exported):
    for base in kind.__mro__[1:-1]:
        if base.__module__ == "builtins" or base in exported:
            yield f"{name} is a {base.__name__}"
    if issubclass(kind, enum.Enum):
        yield from (f"{name}.{member.name} = {shown(member.value)}" for member in kind)
        return
    if issubclass(kind, tuple):
        yield from (f"{name}[{at}] is {field}" for at, field in enumerate(kind._fields))
    for member, function in members(kind).items():
        if member.startswith("_") and member not in PROTOCOLS | CALLED:
            continue
        if member == "__init__" and kind.__name__ in HANDED_OUT:
            continue
        if function is None or member in PROTOCOLS:
            yield f"{name}.{member}"
        else:
            yield from signature_facts(f"{name}.{member}", *function)


def module_facts(module, exported=()):
    for member in module.__all__:
        name, value = f"{module.__name__}.{member}", getattr(module, member)
        yield f"{name} = {value}" if type(value) is int else name
        if isinstance(value, type):
            yield from class_facts(name, value, exported)
        elif inspect.isfunction(inspect.unwrap(value)):
            yield from signature_facts(name, value)
        elif inspect.isbuiltin(value):
            yield from signature_facts(name, from_stub(definitions(value)[-1]))


def facts():
    modules = list(public_modules())
    exported = [getattr(module, name) for module in modules for name in module.__all__]
    for module in modules:
        yield from module_facts(module, exported)
