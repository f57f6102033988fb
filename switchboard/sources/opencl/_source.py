"""The `opencl` source connects the layer to a board."""

from __future__ import annotations

from collections import Counter

import switchboard
from switchboard import Source

from ..._native.sources.opencl import completions, hook, objects, outputs
from ._layouts import RESOURCE_CALLBACKS, Resource, event_offset, outputs_of, runtime_layouts
from ._loaders import join_loaders, library_at, start_loader

_GATED_SECONDS = 0.25  # for commands that may wait for a user event, which nobody may ever set


def _extension_calls() -> Counter[str]:
    calls: Counter[str] = Counter()
    for name, count in hook.extension_calls():  # each platform has its own function
        calls[name] += count
    return calls


class OpenCLSource(Source):
    """The layer looks at the table for every call, so there is no `update` step."""

    name = "opencl"
    inline_steps = True
    _said = 0  # of the commands without times

    def open(self) -> None:
        layouts = runtime_layouts()
        runtime = self.add_domain("opencl.runtime", list(layouts), layouts=layouts)
        resource = self.add_domain(
            "opencl.resource",
            RESOURCE_CALLBACKS,
            layouts=dict.fromkeys(RESOURCE_CALLBACKS, Resource),
            always=RESOURCE_CALLBACKS,
        )
        device = self.add_device_domain()
        join_loaders()
        for id, layout in enumerate(layouts.values()):
            outputs.set_outputs(id, *outputs_of(layout))
        hook.install(runtime, resource, device, list(map(event_offset, layouts.values())))
        self._extension_calls = _extension_calls()  # so far

    def connect(self) -> None:
        hook.set_connected(True)

    def disconnect(self) -> None:
        hook.set_connected(False)

    def probe_runtime(self) -> None:
        start_loader()

    def collect_completed(self, seconds: float) -> bool:
        is_gated = objects.has_unset_user_events()
        return completions.wait_for_all(min(seconds, _GATED_SECONDS) if is_gated else seconds)

    def take_gaps(self) -> list[str]:
        untimed = completions.count_untimed() - self._said
        self._said += untimed
        cause = "their queue was made before anyone listened, so it has no profiling"
        gaps = [f"the device's times of {untimed} commands: {cause}"] if untimed else []
        earlier, self._extension_calls = self._extension_calls, _extension_calls()
        gaps += [
            f"{count} calls of {name}, and any work that they made: extension functions bypass "
            "the loader"
            for name, count in (self._extension_calls - earlier).items()
        ]
        if hook.has_uncounted_extensions():
            gaps.append("any calls of the extension functions after the program's first 128")
        if refused := hook.count_refused_loaders():
            gaps.append(f"all calls through {refused} of its loaders: a process may have 8")
        return gaps

    def survives_fork(self) -> bool:
        return not hook.is_inert()

    def describe(self) -> switchboard.SourceStatus:
        """Return the status of the first loader that has started."""
        for index, code in enumerate(hook.loaders()):
            library = library_at(code)
            if library is not None and not hook.is_inert():
                status, version = hook.platform_version(index)
                dropped = completions.count_untimed()
                return switchboard.SourceStatus(
                    version=version, library=str(library), last_status=status, dropped=dropped
                )
        return switchboard.SourceStatus()
