"""Show the sources' domains, or one domain's callbacks. It needs no runtime."""

import argparse
from collections.abc import Mapping
from fnmatch import fnmatchcase

from .._base.errors import UnknownNameError
from .._base.suggestions import with_suggestions
from .._board.device_domain import LAYOUTS
from .._board.discovery import declarations


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("domain", nargs="?")
    parser.add_argument("glob", nargs="?", default="*")
    parser.add_argument("--cuda", type=int, choices=[12, 13], default=13, help="whose names")


def _catalogue(options: argparse.Namespace) -> dict[str, Mapping[int, str] | str]:
    """An option with a source's name gives the version of its runtime."""
    domains: dict[str, Mapping[int, str] | str] = {"device": dict(enumerate(LAYOUTS))}
    for name, declaration in declarations().items():
        version = getattr(options, name, None)
        domains |= declaration.catalogue(*[version] * isinstance(version, int))
    return domains


def run(options: argparse.Namespace) -> int:
    domains = _catalogue(options)
    if options.domain is None:
        for name, each in domains.items():
            count = f"{len(each)} callback{'s' * (len(each) != 1)}"
            print(f"{name:20} {each if isinstance(each, str) else count}")
    elif options.domain not in domains:
        message = f"unknown domain {options.domain!r}"
        raise UnknownNameError(with_suggestions(message, options.domain, list(domains)))
    elif isinstance(callbacks := domains[options.domain], str):
        print(callbacks)
    else:
        lines = [
            f"{id:5} {name}" for id, name in callbacks.items() if fnmatchcase(name, options.glob)
        ]
        if not lines:
            message = f"domain {options.domain!r} has no callback {options.glob!r}"
            raise UnknownNameError(with_suggestions(message, options.glob, [*callbacks.values()]))
        print(*lines, sep="\n")
    return 0
