"""The `opencl` source."""

from __future__ import annotations

import switchboard
from switchboard import Source

from ..._native.sources.opencl import completions, hook, objects
from ._layouts import RESOURCE_CALLBACKS, Resource, last_offset, runtime_layouts
from ._loaders import join_loaders, library_at, start_loader

_GATED_SECONDS = 0.25  # for commands that may wait for a user event, which nobody may ever set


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
        hook.install(runtime, resource, device, list(map(last_offset, layouts.values())))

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
        return [f"the device's times of {untimed} commands: {cause}"] if untimed else []

    def survives_fork(self) -> bool:
        return not hook.is_inert()

    def describe(self) -> switchboard.SourceStatus:
        """Of the first loader that has started."""
        for index, code in enumerate(hook.loaders()):
            library = library_at(code)
            if library is not None and not hook.is_inert():
                status, version = hook.platform_version(index)
                dropped = completions.count_untimed()
                return switchboard.SourceStatus(
                    version=version, library=str(library), last_status=status, dropped=dropped
                )
        return switchboard.SourceStatus()
