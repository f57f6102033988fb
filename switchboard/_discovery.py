"""Finding a source by its name."""

from __future__ import annotations

from inspect import signature
from pkgutil import resolve_name
from typing import Any

from ._core.errors import ArgumentTypeError, SourceError, UnknownSourceError
from ._core.suggestions import with_suggestions
from ._source import Source

_GROUP = "switchboard.sources"
_BUILT_IN = {
    "cuda": "switchboard.sources.cuda._source:CudaSource",
    "nvtx": "switchboard.sources._nvtx:NvtxSource",
    "opencl": "switchboard.sources.opencl._source:OpenCLSource",
    "torch": "switchboard.sources.torch._source:TorchSource",
}


def make_source(name: str, options: dict[str, Any]) -> Source:
    factory = _factory(name)
    try:
        signature(factory).bind(**options)
    except TypeError as error:
        raise ArgumentTypeError(f"the source {name!r} {error}") from None
    source = factory(**options)
    if not isinstance(source, Source):
        raise SourceError(f"the entry point {name!r} in {_GROUP} gave {source!r}, not a Source")
    return source


def source_names() -> list[str]:
    from importlib.metadata import entry_points

    return sorted({*_BUILT_IN, *entry_points(group=_GROUP).names})


def _factory(name: str) -> Any:
    if name in _BUILT_IN:
        return resolve_name(_BUILT_IN[name])
    from importlib.metadata import entry_points

    installed = entry_points(group=_GROUP)
    if name not in installed.names:
        names = source_names()
        raise UnknownSourceError(with_suggestions(f"unknown source {name!r}", name, names))
    try:
        return installed[name].load()
    except (ImportError, AttributeError) as error:
        raise SourceError(
            f"the source {name!r} is installed but cannot be loaded ({error}): reinstall it"
        ) from error
