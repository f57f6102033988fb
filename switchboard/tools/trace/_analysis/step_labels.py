"""For `report --by step`, this module gives each event the step in which it began."""

import numpy

from ...._native.tools.columns.batch import Batch
from .overview import Overview


def label_steps(batch: Batch, overview: Overview | None) -> None:
    """Add a column "step" of names. Work on a device goes with the step that launched it."""

    def column(name: str, kind: str) -> numpy.ndarray:
        return numpy.frombuffer(batch.columns[name], kind, batch.count)

    labels = numpy.zeros(batch.count, "uint32")
    times = numpy.where(
        column("origin", "int64"), column("origin", "int64"), column("start", "int64")
    )
    for timing in overview.timings if overview else ():
        if timing.steps is not None and (steps := timing.steps.first):
            rows = column("pid", "int32") == timing.pid
            edges = [*(step.start for step in steps), steps[-1].end]
            labels[rows] = numpy.searchsorted(edges, times[rows], "right") % len(edges)
    used, indices = numpy.unique(labels, return_inverse=True)
    batch.columns["step"] = bytearray(indices.astype("uint32").tobytes())
    batch.translate("step", [b"%d" % (each - 1) if each else b"" for each in used.tolist()])
