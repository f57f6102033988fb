"""The plugin manager is the host's way to its specs and plugins."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from .._base.errors import ArgumentTypeError, ArgumentValueError
from .._base.suggestions import with_suggestions
from .._board.board import Switchboard, default
from .._native.core.interpreter import is_interrupt
from .._native.hosts.hooks.errors import MisuseError, PluginValidationError, UnknownHookError
from ._caller import HookCaller
from ._declarations import HookImpl, HookSpec
from ._discovery import DistInfo, entry_points, lacks_self, read_attribute, read_mark
from ._lock import LOCK
from ._markers import HookimplOpts, HookspecOpts, Names, plugin_names
from ._monitors import After, Before, Monitor, TraceRoot, tracing_monitor
from ._project import Project, Report
from ._registry import Newcomer, PluginRegistry

if TYPE_CHECKING:
    from importlib.metadata import Distribution


class PluginManager:
    """A manager holds a project's hook specs and plugins. `hook.name(...)` calls the plugins.

    >>> class Doubler:
    ...     @HookimplMarker("calc")
    ...     def compute(self, x):
    ...         return 2 * x
    >>> manager = PluginManager("calc")
    >>> manager.register(Doubler(), "doubler")
    'doubler'
    >>> manager.hook.compute(x=21)
    [42]

    Args:
        project_name: The name that the project's markers were made with.
        board: Each call is a span in its domain `hooks.<project_name>`. The default is the
            process's board. Managers with one name share the domain, and nothing else. It is
            removed once the last of them, and of their callers, has been collected. A hook's name
            stays in it until then.
        isolate: If True, a plugin's exception is logged and the call goes on. A function in its
            place is called instead, with the plugin's name, the hook's and the exception. A failed
            implementation has no result. A wrapper that fails, before or after its `yield` or by
            `force_exception`, leaves the outcome as it would be without it. An entry point that
            fails to load or register is skipped, and reported with None as the hook. What is not an
            `Exception`, such as `KeyboardInterrupt` or cancellation, is raised as usual. So are an
            argument that the host left out, and `register` of an invalid plugin.

    Attributes:
        hook: Has a `HookCaller` for each hook, as an attribute.
        ahook: Has the same hooks, to be awaited.
        trace: Writes a line to the writer of `trace.root`, as `enable_tracing` does.
    """

    def __init__(
        self,
        project_name: str,
        *,
        board: Switchboard | None = None,
        isolate: bool | Report = False,
    ) -> None:
        # Mangled names, since subclasses written for pluggy may use any others.
        self.__registry = PluginRegistry(
            Project(project_name, default() if board is None else board, isolate)
        )
        self.__distributions: list[tuple[Any, Distribution]] = []
        self.project_name = project_name
        self.hook = self.__registry.relay
        self.ahook = self.__registry.async_relay
        self.trace = TraceRoot().get("pluginmanage")

    def register(
        self, plugin: object, name: str | None = None, *, before: Names = (), after: Names = ()
    ) -> str | None:
        """Register a plugin and return its name, or None if that is blocked.

        The `name` is by default `get_canonical_name(plugin)`. `before` and `after` name plugins
        that each of its implementations must run before or after:

        - The order starts as pluggy's. Whoever asks is moved, past `tryfirst` and `trylast` if need
          be, and plugins that neither ask nor are named keep their order.
        - A name that does not implement the hook is ignored until it does.
        - Wrappers always surround plain implementations, so names order each kind among itself.
        - A cycle is a `PluginValidationError` that lists it, and the plugin that would close it is
          not registered.
        """
        before, after = plugin_names("before", before), plugin_names("after", after)
        if plugin is None:
            return None
        name = name or self.get_canonical_name(plugin)
        if not self.__registry.admits(name, plugin):
            return None
        newcomers = []
        for attribute in dir(plugin):
            options = self.parse_hookimpl_opts(plugin, attribute)
            if options is not None:
                impl = HookImpl(plugin, name, read_attribute(plugin, attribute), options)
                if not callable(impl.function):
                    message = f"{attribute!r} of plugin {name!r} is not a function"
                    raise PluginValidationError(plugin, message)
                impl._before += before
                impl._after += after
                newcomers.append(Newcomer(impl.opts["specname"] or attribute, impl))
        return name if self.__registry.add(name, plugin, newcomers) else None

    def parse_hookimpl_opts(self, plugin: object, name: str) -> HookimplOpts | None:
        """Return an attribute's options, or None if it is no implementation.

        A host may override this.
        """
        options: HookimplOpts | None = read_mark(plugin, name, f"{self.project_name}_impl")
        return options

    def unregister(self, plugin: object = None, name: str | None = None) -> Any:
        """Remove a plugin, given it or its name. Return it, or None if no plugin has the name."""
        if plugin is None and name is None:
            raise MisuseError("unregister() needs a plugin or a name")
        if name is None and (name := self.get_name(plugin)) is None:
            raise MisuseError(f"plugin is not registered: {plugin!r}")
        registered = self.get_plugin(name)
        if plugin is not None and plugin is not registered and self.get_name(plugin) != name:
            if registered is None and not self.is_registered(plugin):
                return plugin
            raise ArgumentValueError(f"the name {name!r} and the plugin {plugin!r} do not agree")
        if registered is not None:
            self.__registry.remove(name, registered)
        return registered

    def set_blocked(self, name: str) -> None:
        """Unregister the plugin of that name, and ignore any that comes under it later."""
        self.unregister(name=name)
        with LOCK:
            if (racer := self.__registry.plugins.get(name)) is not None:
                self.__registry.remove(name, racer)
            self.__registry.plugins[name] = None

    def is_blocked(self, name: str) -> bool:
        """Return whether `set_blocked` has blocked that name."""
        return self.__registry.plugins.get(name, False) is None

    def unblock(self, name: str) -> bool:
        """Allow the name again, and say whether it was blocked."""
        with LOCK:
            blocked = self.__registry.plugins.get(name, False) is None
            if blocked:
                del self.__registry.plugins[name]
        return blocked

    def add_hookspecs(self, module_or_class: object) -> None:
        """Add the marked functions as specs, and check the plugins there are against them."""
        specs = []
        for name in dir(module_or_class):
            options = self.parse_hookspec_opts(module_or_class, name)
            if options is not None:
                specs.append(spec := HookSpec(module_or_class, name, options))
                if lacks_self(module_or_class, name, spec.argnames):
                    # Filters match on the start, which is pluggy's. With the caller as its
                    # place, Python would show it by default to a host in `__main__`.
                    warnings.warn(
                        f"{spec.function.__qualname__} is a method but its first parameter "
                        f"{spec.argnames[0]!r} is not 'self'. Add that, or @staticmethod",
                        DeprecationWarning,
                        stacklevel=1,
                    )
        if not specs:
            raise ArgumentValueError(
                f"did not find any {self.project_name!r} hooks in {module_or_class!r}"
            )
        self.__registry.specify(specs)

    def parse_hookspec_opts(self, module_or_class: object, name: str) -> HookspecOpts | None:
        """Return an attribute's options, or None if it is no spec. A host may override this."""
        options: HookspecOpts | None = read_mark(module_or_class, name, f"{self.project_name}_spec")
        return options

    def check_pending(self) -> None:
        """Raise if a plugin implements a hook that has no spec, unless as an `optionalhook`."""
        callers = self.__registry.callers.copy()
        for name, caller in callers.items():
            if caller.has_spec() or name.startswith("_"):
                continue
            for impl in caller.get_hookimpls():
                if not impl.optionalhook:
                    known = [other for other in callers if callers[other].has_spec()]
                    message = f"unknown hook {name!r} in plugin {impl.plugin!r}"
                    raise PluginValidationError(impl.plugin, with_suggestions(message, name, known))

    def get_plugins(self) -> set[Any]:
        """Return all the registered plugins."""
        return {plugin for plugin in self.__registry.plugins.copy().values() if plugin is not None}

    def list_name_plugin(self) -> list[tuple[str, Any]]:
        """Return each name with its plugin, in order of registration. A blocked name has None."""
        return list(self.__registry.plugins.copy().items())

    def is_registered(self, plugin: object) -> bool:
        """Return whether the plugin is registered, under any name."""
        return self.__registry.name_of(plugin) is not None

    def get_canonical_name(self, plugin: object) -> str:
        """Return the name that `register` gives by default. `get_name` has the one in use."""
        return getattr(plugin, "__name__", None) or str(id(plugin))

    def get_plugin(self, name: str) -> Any:
        """Return the plugin of that name, or None."""
        return self.__registry.plugins.get(name)

    def has_plugin(self, name: str) -> bool:
        """Return whether a plugin has that name."""
        return self.get_plugin(name) is not None

    def get_name(self, plugin: object) -> str | None:
        """Return the name that the plugin is registered under, or None."""
        return self.__registry.name_of(plugin)

    def get_hookcallers(self, plugin: object) -> list[HookCaller] | None:
        """Return the hooks that a plugin implements, or None if it is not registered."""
        if self.get_name(plugin) is None:
            return None
        callers = self.__registry.callers.copy().values()
        return [caller for caller in callers if caller._hook.is_implemented_by(plugin)]

    def subset_hook_caller(self, name: str, remove_plugins: Iterable[object]) -> HookCaller:
        """Return a caller that leaves out those of `remove_plugins` that implement the hook now."""
        caller = self.__registry.callers.get(name)
        if caller is None:
            # No suggestions: a proxy's __getattr__ comes here for every hasattr().
            raise UnknownHookError(f"{self.project_name!r} has no hook {name!r}")
        implementing = {id(impl.plugin) for impl in caller._hook.impls}
        left_out = [plugin for plugin in remove_plugins if id(plugin) in implementing]
        return HookCaller(caller._hook, left_out) if left_out else caller

    def load_setuptools_entrypoints(self, group: str, name: str | None = None) -> int:
        """Register the group's entry points, or the one with that name, and return how many."""
        count = 0
        for entry, distribution in entry_points(group, name):
            if self.get_plugin(entry.name) is not None or self.is_blocked(entry.name):
                continue
            try:
                plugin = entry.load()
                self.register(plugin, name=entry.name)
            except Exception as error:
                if (report := self.__registry.project.report) is None or is_interrupt(error):
                    raise
                report(entry.name, None, error)
            else:
                self.__distributions.append((plugin, distribution))
                count += 1
        return count

    def list_plugin_distributions(self) -> list[tuple[Any, Distribution]]:
        """Return each plugin that came from an entry point, with its distribution."""
        return self.__distributions.copy()

    def list_plugin_distinfo(self) -> list[tuple[Any, DistInfo]]:
        """Return `list_plugin_distributions()`, with a `project_name` on each distribution."""
        return [(plugin, DistInfo(source)) for plugin, source in self.__distributions.copy()]

    def add_hookcall_monitoring(self, before: Before, after: After) -> Callable[[], None]:
        """Surround every call, until the returned function is called.

        The two are called as `before(hook_name, hook_impls, kwargs)` and
        `after(outcome, hook_name, hook_impls, kwargs)`.
        """
        if not callable(before) or not callable(after):
            raise ArgumentTypeError(f"monitoring takes two functions, not {before!r} and {after!r}")
        registry, monitor = self.__registry, Monitor(before, after)

        def undo() -> None:
            with LOCK:
                others = [each for each in registry.project.monitors if each is not monitor]
                registry.set_monitors(others)

        with LOCK:
            registry.set_monitors([*registry.project.monitors, monitor])
        return undo

    def enable_plugin_spans(self) -> None:
        """Make each implementation's run a span in the domain `hooks.<project_name>.plugins`.

        `switchboard report --by plugin` then says which plugin takes the time. While nobody
        listens, no event is built.
        """
        with LOCK:
            self.__registry.project.enable_plugin_spans()
            self.__registry.drop_plans()

    def enable_tracing(self) -> Callable[[], None]:
        """Write every call to `trace.root`'s writer, until the returned function is called."""
        monitor = tracing_monitor(self.trace.root)
        return self.add_hookcall_monitoring(monitor.before, monitor.after)
