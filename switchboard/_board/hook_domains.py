"""Telling a tool of the domains that plugin managers add, whose names it cannot know before."""

from collections.abc import Callable

PREFIX = "hooks."

listeners: list[Callable[[str], None]] = []


def announce(domain: str) -> None:
    for listener in tuple(listeners):
        listener(domain)
