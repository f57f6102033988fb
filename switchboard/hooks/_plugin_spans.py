"""This module names the spans that `enable_plugin_spans` asks for."""

from ._declarations import HookImpl
from .payloads import PluginCall

SUFFIX = ".plugins"  # of the domain, after that of the hooks' calls
_MAX_NAME = 255


def plugin_label(impl: HookImpl) -> str:
    """Return the plugin's name, or its class's if it has only an id, which differs in each run."""
    if impl.plugin_name != str(id(impl.plugin)):
        return str(impl.plugin_name)
    return f"{type(impl.plugin).__module__}.{type(impl.plugin).__qualname__}"


def callback_name(call: PluginCall) -> str:
    """Return `plugin.hook`. A plugin's name may be any text, so it is made to fit."""
    name = f"{call.plugin}.{call.hook.replace('.', '_')}"
    printable = "".join(each if each.isprintable() else "_" for each in name)
    return printable.encode()[-_MAX_NAME:].decode(errors="ignore")
