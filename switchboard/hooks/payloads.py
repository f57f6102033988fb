"""The type of the payload in `hooks.<project>.plugins`. That of a hook's own span is a dict."""

from typing import NamedTuple

__all__ = ["PluginCall"]


class PluginCall(NamedTuple):
    """The payload of an implementation's span.

    Attributes:
        plugin: The plugin's name, or its class's if it was registered without one.
        hook: The name of the hook that it implements.
    """

    plugin: str
    hook: str
