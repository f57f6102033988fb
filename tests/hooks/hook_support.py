"""These are short ways to write specs and plugins."""

from switchboard import hooks

hookspec, hookimpl = hooks.HookspecMarker("app"), hooks.HookimplMarker("app")


class Spec:
    @hookspec
    def work(self, value): ...

    @hookspec(firstresult=True)
    def pick(self, value): ...

    @hookspec(historic=True)
    def ready(self, value): ...


class Plugin:
    pass


def plugin(function, hook="work", **options):
    """Return a plugin whose one implementation is `function`."""
    made = Plugin()
    setattr(made, hook, hookimpl(**options)(function))
    return made


def answering(answer, hook="work", **options):
    return plugin(lambda: answer, hook, **options)


def raising(error, hook="work", **options):
    def fail():
        raise error

    return plugin(fail, hook, **options)


def passing(hook="work"):
    def wrapper():
        return (yield)

    return plugin(wrapper, hook, wrapper=True)


def manager(*plugins, **options):
    """The plugins are named p0, p1 and so on."""
    pm = hooks.PluginManager("app", **options)
    pm.add_hookspecs(Spec)
    for number, each in enumerate(plugins):
        pm.register(each, f"p{number}")
    return pm


def install(folder, **entry_points):
    """Write a distribution `extras` with these entry points in the group `app`."""
    info = folder / "extras-1.5.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: extras\nVersion: 1.5\n")
    lines = [f"{name} = {target}" for name, target in entry_points.items()]
    (info / "entry_points.txt").write_text("\n".join(["[app]", *lines]))
