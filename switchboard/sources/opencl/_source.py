"""The `opencl` source."""

from __future__ import annotations

import switchboard

from ..._core.opencl import completions, hook
from ..._source import Source
from .._device import add_device_domain
from ._layouts import RESOURCE_CALLBACKS, Resource, runtime_layouts
from ._loaders import join_loaders, library_at, start_loader


class OpenCLSource(Source):
    """The layer looks at the table for every call, so there is no `update` step."""

    name = "opencl"
    inline_steps = True

    def open(self) -> None:
        layouts = runtime_layouts()
        runtime = self.add_domain("opencl.runtime", list(layouts), layouts=layouts)
        resource = self.add_domain(
            "opencl.resource",
            RESOURCE_CALLBACKS,
            layouts=dict.fromkeys(RESOURCE_CALLBACKS, Resource),
            always=RESOURCE_CALLBACKS,
        )
        device = add_device_domain(self)
        join_loaders()
        hook.install(runtime, resource, device)

    def connect(self) -> None:
        hook.set_connected(True)

    def disconnect(self) -> None:
        hook.set_connected(False)

    def _start_runtime(self) -> None:
        start_loader()

    def _drain(self, seconds: float) -> None:
        completions.wait_for_all(seconds)

    def _gaps(self) -> list[str]:
        untimed = completions.take_untimed()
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
                return switchboard.SourceStatus(
                    version=version, library=str(library), last_status=status
                )
        return switchboard.SourceStatus()
