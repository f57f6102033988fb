"""This module tells what a process's device has not finished, from its open calls."""

from collections.abc import Iterable

from .._formats.metadata import OpenCall

DOMAIN = "device.stall"


def oldest_unfinished(calls: Iterable[OpenCall]) -> OpenCall | None:
    """Return the work that holds a process's device up. Newer work may only be waiting for it.

    A source begins the spans in the order of their launches, and a trace keeps that order.
    """
    return next((each for each in calls if each.domain == DOMAIN and each.state != "last"), None)


def is_communication(kernel: str) -> bool:
    return kernel.startswith("nccl")
