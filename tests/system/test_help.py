"""`help()` explains every public attribute and option."""

import inspect
import re
from importlib import import_module

import pytest

MODULES = [
    *("hooks", "hooks.payloads", "ops", "sources.device", "sources.payloads"),
    *("sources.nvtx.payloads", "sources.torch.payloads", "tools.kernels", "tools.watch", "testing"),
]


def is_named(name, *texts):
    return re.search(rf"\b{name}\b", " ".join(filter(None, texts))) is not None


def unexplained_options(label, function, *texts):
    parameters = inspect.signature(function).parameters.values()
    for each in parameters:
        if each.default is not each.empty and not is_named(each.name, *texts):
            yield f"{label}({each.name}=)"


def unexplained_members(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("switchboard")]
    texts = [vars(base).get("__doc__") for base in ours]
    names = {name for base in ours for name in [*vars(base), *inspect.get_annotations(base)]}
    for name in sorted(names):
        member = inspect.getattr_static(cls, name, None)
        is_described = inspect.isroutine(member) or isinstance(member, property)
        is_described |= inspect.isgetsetdescriptor(member)
        text = inspect.getdoc(getattr(cls, name)) if is_described else None
        if not name.startswith("_") and not text and not is_named(name, *texts):
            yield f"{cls.__name__}.{name}"
        if inspect.isfunction(member) and (name in ("__init__", "__call__") or name[0] != "_"):
            yield from unexplained_options(f"{cls.__name__}.{name}", member, text, *texts)


def unexplained(module):
    for name in module.__all__:
        value = getattr(module, name)
        if not callable(value):
            if not name.startswith("_") and not is_named(name, module.__doc__):
                yield name
        elif not value.__doc__:
            yield name
        if inspect.isclass(value):
            yield from unexplained_members(value)
        elif inspect.isfunction(value):
            yield from unexplained_options(name, value, value.__doc__)


@pytest.mark.parametrize("name", MODULES)
def test_nothing_public_is_unexplained(name):
    assert list(unexplained(import_module(f"switchboard.{name}"))) == []


def test_what_is_unexplained_is_found():
    class Sample:
        """It has a `size`."""

        __module__ = "switchboard.sample"
        size: int
        colour: str

        def grow(self, by=1, fast=False):
            """Grow it `by` that much."""

    assert list(unexplained_members(Sample)) == ["Sample.colour", "Sample.grow(fast=)"]
