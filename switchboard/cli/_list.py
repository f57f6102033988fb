"""Show the sources' domains, a domain's callbacks, or a callback's fields. It needs no runtime."""

import argparse
import inspect
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from importlib import import_module
from importlib.util import find_spec

from .._base.device_domain import LAYOUTS
from .._base.errors import UnknownNameError
from .._base.suggestions import with_suggestions
from .._board.discovery import declarations
from ..sources import payloads
from ._run import installed_tools


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("domain", nargs="?", help="show this domain's callbacks")
    parser.add_argument("glob", nargs="?", default="*", help="a whole name also shows its fields")
    parser.add_argument(
        "--cuda", type=int, choices=[12, 13], default=13, help="use this CUDA version's names"
    )


def _version(options: argparse.Namespace, source: str) -> list[int]:
    """Return the runtime's version, if an option with the source's name gives one."""
    version = getattr(options, source, None)
    return [version] if isinstance(version, int) else []


def _catalogue(options: argparse.Namespace) -> dict[str, Mapping[int, str] | str]:
    domains: dict[str, Mapping[int, str] | str] = {"device": dict(enumerate(LAYOUTS))}
    for name, declaration in declarations().items():
        domains |= declaration.catalogue(*_version(options, name))
    return domains


def _payload_type(options: argparse.Namespace) -> type | None:
    """Find the payload's type in the module `payloads` beside that of a source's class."""
    found = payloads.type_of(options.domain, options.glob)
    for name, declaration in declarations().items():
        package = declaration.source.partition(":")[0].rpartition(".")[0]
        if found is None and package and find_spec(f"{package}.payloads"):
            module = import_module(f"{package}.payloads")
            if hasattr(module, "type_of"):
                found = module.type_of(options.domain, options.glob, *_version(options, name))
    return found


def _print_fields(options: argparse.Namespace) -> None:
    payload = _payload_type(options)
    if payload is None:
        return
    meanings = dict(re.findall(r"^ +(\w+): (.+)$", payload.__doc__ or "", re.M))
    types = {
        name: re.sub(r"\w+\.(?=\w)", "", inspect.formatannotation(annotation))
        for name, annotation in inspect.get_annotations(payload).items()
    }
    home = re.sub(r"\._\w+$", ".payloads", payload.__module__)
    print(f"\nevent.data is a {home}.{payload.__name__}{':' if types else ', with no fields.'}")
    widths = [max(map(len, column), default=0) for column in (types, types.values())]
    for name, shown in types.items():
        print(f"  {name:{widths[0]}}  {shown:{widths[1]}}  {meanings.get(name, '')}".rstrip())


def run(options: argparse.Namespace) -> int:
    domains = _catalogue(options)
    if options.domain is None:
        for name, each in domains.items():
            count = "1 callback" if len(each) == 1 else f"{len(each)} callbacks"
            print(f"{name:20} {each if isinstance(each, str) else count}")
        print("\nTools, for `switchboard run --tool NAME`:")
        for name, summary in installed_tools().items():
            print(f"{name:20} {summary}")
    elif options.domain not in domains:
        message = f"unknown domain {options.domain!r}"
        raise UnknownNameError(with_suggestions(message, options.domain, list(domains)))
    elif isinstance(callbacks := domains[options.domain], str):
        print(callbacks)
        _print_fields(options)
    else:
        lines = [
            f"{id:5} {name}" for id, name in callbacks.items() if fnmatchcase(name, options.glob)
        ]
        if not lines:
            message = f"domain {options.domain!r} has no callback {options.glob!r}"
            raise UnknownNameError(with_suggestions(message, options.glob, [*callbacks.values()]))
        print(*lines, sep="\n")
        if options.glob in callbacks.values():
            _print_fields(options)
    return 0
