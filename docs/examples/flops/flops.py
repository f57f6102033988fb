import re
from collections import Counter
from math import prod

import switchboard

PRODUCTS = ["aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm"]


class Flops(switchboard.Tool):
    """Count the floating-point operations of a PyTorch program's matrix products."""

    sources = ["libtorch"]

    def start(self, subscriber, options):
        self.counts, self.calls = Counter(), {}
        subscriber.register("libtorch.op", PRODUCTS, self.on_call, site=switchboard.Site.ENTER)
        subscriber.register("libtorch.inputs", "inputs", self.on_inputs)

    def on_call(self, event):
        self.calls[event.correlation] = event.name

    def on_inputs(self, event):
        if name := self.calls.pop(event.correlation, None):
            # The shapes read "float32[8,32], float32[32,16]". A bias comes before the factors.
            shapes = re.findall(r"\w\[([\d,]*)\]", event.data.shapes)["add" in name :]
            left, right = ([int(size) for size in shape.split(",")] for shape in shapes[:2])
            self.counts[name] += 2 * prod(left) * right[-1]

    def finish(self):
        return self.counts

    @classmethod
    def report(cls, run):
        for process in run.processes:
            if process.result:
                who = f"process {process.pid}" if process.rank is None else f"rank {process.rank}"
                print(f"{who}: {process.result.total():,} FLOPs")
        for gap in run.gaps:
            print(f"Not counted: {gap}")
        return 1 if run.gaps else 0
