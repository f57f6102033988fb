"""Show the sources' domains, or one domain's callbacks. It needs no runtime."""

import argparse
from fnmatch import fnmatchcase

from .._core.errors import UnknownNameError
from .._core.suggestions import with_suggestions

_GROWING = "torch.op"


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("domain", nargs="?")
    parser.add_argument("glob", nargs="?", default="*")
    parser.add_argument("--cuda", type=int, choices=[12, 13], default=13, help="whose names")


def _catalogue(cuda: int) -> dict[str, dict[int, str]]:
    from ..sources._device import LAYOUTS
    from ..sources.cuda._tables import Tables
    from ..sources.opencl._functions import FUNCTIONS
    from ..sources.opencl._layouts import RESOURCE_CALLBACKS

    rows = Tables(cuda).domains
    return {
        "device": dict(enumerate(LAYOUTS)),
        **{f"cuda.{name}": {row.id: row.name for row in rows[name]} for name in rows},
        "nvtx": {0: "range", 1: "mark"},
        "opencl.runtime": dict(enumerate(FUNCTIONS)),
        "opencl.resource": dict(enumerate(RESOURCE_CALLBACKS)),
        _GROWING: {},
    }


def run(options: argparse.Namespace) -> int:
    domains, growing = _catalogue(options.cuda), "one for each operator, such as aten.add.Tensor"
    if options.domain is None:
        for name, callbacks in domains.items():
            print(f"{name:16} {f'{len(callbacks)} callbacks' if callbacks else growing}")
    elif options.domain not in domains:
        message = f"unknown domain {options.domain!r}"
        raise UnknownNameError(with_suggestions(message, options.domain, list(domains)))
    elif options.domain == _GROWING:
        print(growing)
    else:
        callbacks = domains[options.domain]
        lines = [
            f"{id:5} {name}" for id, name in callbacks.items() if fnmatchcase(name, options.glob)
        ]
        if not lines:
            message = f"domain {options.domain!r} has no callback {options.glob!r}"
            raise UnknownNameError(with_suggestions(message, options.glob, [*callbacks.values()]))
        print(*lines, sep="\n")
    return 0
