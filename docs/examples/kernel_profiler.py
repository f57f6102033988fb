"""A complete profiler in Python: each kernel's launches, and its time on the host and the device.

    python kernel_profiler.py opencl saxpy.py

It reads the neutral `device` domain, so it names no runtime.
"""

import runpy
import sys
from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import switchboard
from switchboard import Event, Site, Switchboard


@dataclass
class Totals:
    launches: int = 0
    failed: int = 0
    host_ns: int = 0
    device_ns: int = 0


class KernelProfiler:
    """Its handlers are queued, so they run one at a time and need no lock."""

    def __init__(self, board: Switchboard) -> None:
        self.kernels: defaultdict[str, Totals] = defaultdict(Totals)
        self._board = board

    def __enter__(self) -> Self:
        self._tool = self._board.subscriber("kernel profiler")
        self._tool.register("device", "launch", self._on_launch, queued=True)
        self._tool.register("device", "completed", self._on_completed, queued=True)
        return self

    def __exit__(self, *exception: object) -> None:
        self._tool.finalize()  # delivers the device times that are due, and spares other tools
        self._tool.close()

    def _on_launch(self, event: Event) -> None:
        if event.site is Site.ENTER:
            event.slot = event.time_ns  # of the emit, not of the delivery
            return
        totals = self.kernels[event.data.kernel]
        totals.launches += 1
        totals.failed += event.result != 0
        totals.host_ns += event.time_ns - event.slot

    def _on_completed(self, event: Event) -> None:
        if event.data.kernel is not None:  # otherwise it is a copy
            self.kernels[event.data.kernel].device_ns += event.data.end_ns - event.data.start_ns

    def table(self) -> str:
        lines = [f"{'launches':>8} {'failed':>6} {'host us':>10} {'device us':>10}  kernel"]
        for name, totals in sorted(self.kernels.items(), key=lambda row: -row[1].device_ns):
            times = f"{totals.host_ns / 1e3:10.1f} {totals.device_ns / 1e3:10.1f}"
            lines.append(f"{totals.launches:8} {totals.failed:6} {times}  {name}")
        lines += [f"Not counted: {gap}" for gap in self._tool.gaps()]
        return "\n".join(lines)


def main(source: str, program: str, *arguments: str) -> None:
    board = switchboard.default()
    board.attach(source)  # before the program's first call to the runtime
    sys.argv = [program, *arguments]
    profiler = KernelProfiler(board)
    try:
        with profiler:
            runpy.run_path(program, run_name="__main__")
    finally:
        print(profiler.table(), file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit("usage: kernel_profiler.py SOURCE PROGRAM [ARGUMENT ...]")
    try:
        main(*sys.argv[1:])
    except switchboard.SourceError as error:
        sys.exit(str(error))
