"""A transformer's training step, in the way that each line of the input names.

It is a program of its own because `detect_anomaly` formats the whole stack at each operator, and
pytest's frames would slow it.
"""

import json
import re
import sys
import time
import warnings
from pathlib import Path

import torch

from switchboard.tools.watch import Watcher

layers, width, length = map(int, sys.argv[1:])
warnings.simplefilter("ignore")
torch.set_num_threads(1)
torch.manual_seed(0)
layer = torch.nn.TransformerEncoderLayer(width, 4, 4 * width, batch_first=True)
model = torch.nn.TransformerEncoder(layer, layers)
optimizer, batch = torch.optim.AdamW(model.parameters()), torch.randn(8, length, width)

for way in map(str.strip, sys.stdin):
    with Watcher(on_change="raise") as watcher:
        if way == "all parameters":
            watcher.watch(model, name="model")
        elif way == "non-finite values":
            watcher.watch_nonfinite()
        torch.autograd.set_detect_anomaly(way == "detect_anomaly")
        for _ in range(2):  # the first meets a watch that is new
            start = time.perf_counter_ns()
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()
            ns = time.perf_counter_ns() - start
    # Not ru_maxrss, which a process inherits from the one that started it.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10
    copies = peak / sum(each.nbytes for each in model.parameters())
    print(json.dumps({"ns": ns, "copies": copies}), flush=True)
