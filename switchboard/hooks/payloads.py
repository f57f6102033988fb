"""This module types the payload in `hooks.<project>.plugins`. A hook's own span has a dict."""

from typing import NamedTuple

__all__ = ["PluginCall"]


class PluginCall(NamedTuple):
    """This is the payload of an implementation's span.

    Attributes:
        plugin: The plugin's name, or its class's if it was registered without one.
        hook: The name of the hook that it implements.
    """

    plugin: str
    hook: str
