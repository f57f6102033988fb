"""`help()` explains every public attribute and option of the package's top-level names."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import switchboard


def mentions(text, name):
    """It may be named in a sentence, or have an entry under `Args:` or `Attributes:`."""
    return re.search(rf"`{name}\b|^ +{name}: \S", text or "", re.MULTILINE) is not None


def options_in_stub(owner, name):
    """A native method has no signature but that in its stub."""
    stub = Path(switchboard.__file__).parents[1] / f"{owner.__module__.replace('.', '/')}.pyi"
    [declared] = [
        each for each in ast.parse(stub.read_text()).body
        if getattr(each, "name", None) == owner.__name__
    ]  # fmt: skip
    [method] = [each.args for each in declared.body if getattr(each, "name", None) == name]
    optional = method.args[len(method.args) - len(method.defaults) :]
    return [each.arg for each in optional + method.kwonlyargs]


def options_of(function):
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.default is not each.empty]


def unexplained_in_function(function, options, text=None):
    text = text or function.__doc__
    return [option for option in options if not mentions(text, option)] if text else ["itself"]


def unexplained_in_class(kind):
    """An attribute that cannot carry a docstring is explained in its class's."""
    found = [] if kind.__doc__ else ["itself"]
    for owner in kind.__mro__:
        if owner is not kind and not owner.__module__.startswith("switchboard"):
            continue
        for name, value in {**dict.fromkeys(inspect.get_annotations(owner)), **vars(owner)}.items():
            value = getattr(value, "__func__", value)
            if name == "__init__" and owner is kind and inspect.isfunction(value):
                text = f"{kind.__doc__}{value.__doc__}"
                missing = unexplained_in_function(value, options_of(value), text)
            elif name.startswith("_"):
                continue
            elif inspect.isfunction(value):
                missing = unexplained_in_function(value, options_of(value))
            elif inspect.ismethoddescriptor(value):
                missing = unexplained_in_function(value, options_in_stub(owner, name))
            else:
                has_own = inspect.isgetsetdescriptor(value) or isinstance(value, property)
                slots = vars(owner).get("__slots__")
                text = value.__doc__ if has_own else isinstance(slots, dict) and slots.get(name)
                missing = [] if text or mentions(kind.__doc__, name) else ["itself"]
            found += [f"{name}: {each}" for each in missing]
    return found


@pytest.mark.parametrize("name", switchboard.__all__)
def test_it_is_explained(name):
    value = getattr(switchboard, name)
    if isinstance(value, type):
        assert unexplained_in_class(value) == []
    elif callable(value):
        assert unexplained_in_function(value, options_of(value)) == []
    else:
        assert mentions(switchboard.__doc__, name)


def test_the_check_finds_each_kind_of_omission():
    class Careless:
        """It has a `size`."""

        size: int
        colour: str
        shape = property(lambda self: None)

        def __init__(self, weight=1): ...

        def walk(self): ...

        def run(self, speed=1, distance=2):
            """Go at that `speed`."""

    assert sorted(unexplained_in_class(Careless)) == [
        "__init__: weight", "colour: itself", "run: distance", "shape: itself", "walk: itself"
    ]  # fmt: skip
