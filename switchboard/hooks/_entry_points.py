"""Installed distributions, as sources of plugins."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from importlib.metadata import Distribution, EntryPoint


def entry_points(group: str, name: str | None) -> Iterator[tuple[EntryPoint, Distribution]]:
    from importlib import metadata  # slow to import

    for distribution in list(metadata.distributions()):
        for entry in distribution.entry_points:
            if entry.group == group and name in (None, entry.name):
                yield entry, distribution


class DistInfo:
    """A distribution that also has the `project_name` of pkg_resources."""

    def __init__(self, distribution: Distribution) -> None:
        self._distribution = distribution

    @property
    def project_name(self) -> str:
        return self._distribution.metadata["name"]

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_distribution"), name)

    def __dir__(self) -> list[str]:
        return [*dir(self._distribution), "project_name"]
