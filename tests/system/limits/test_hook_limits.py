from support.capped import run_capped


def test_names_and_parameters():
    run_capped("""
        import pytest, types
        from switchboard import LimitError, hooks

        def call(project="p", hook="h", count=1):
            names = [f"a{at}" for at in range(count)]
            function = eval(f"lambda {', '.join(names)}: a0")
            plugin = types.ModuleType("plugin")
            plugin.function = hooks.HookimplMarker(project)(function, specname=hook)
            pm = hooks.PluginManager(project)
            pm.register(plugin)
            return getattr(pm.hook, hook)(**dict.fromkeys(names, 7))

        assert call("p" * 249, "h" * 255, 1000) == [7]
        for past in ({"project": "p" * 250}, {"hook": "h" * 256}, {"count": 1001}):
            with pytest.raises(LimitError, match="255|1000"):
                call(**past)
    """)
