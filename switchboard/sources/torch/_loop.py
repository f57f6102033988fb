"""This module describes PyTorch's training loop to the tracer. It does not import PyTorch."""

import sys

MODELS = "libtorch.model"
"""The domain of the calls of whole models."""
STEPS = "libtorch.range", "Optimizer.step#"
"""The domain of an optimizer's steps, and how their names begin."""
PHASES = (
    ("libtorch.op", "autograd::engine::evaluate_function", "backward"),
    ("libtorch.op", "c10d::", "collective"),
    ("libtorch.op", "_c10d_functional::", "collective"),
    (*STEPS, "optimizer"),
    ("libtorch.range", "Optimizer.zero_grad#", "optimizer"),
    ("libtorch.range", "enumerate(DataLoader)#", "data"),
    ("libtorch.compile", "", "compile"),
)
"""A domain, how a span's name begins, and the phase that the span is."""

CACHE = "libtorch.", b"cuda", 2 << 20
"""How its domains begin, the runtime whose memory it keeps, and what divides a segment's size."""

COMPUTING_FILES = "torch/nn/", "torch/autograd/", "torch/optim/", "torch/_tensor.py"
"""How the files begin whose code runs operators all the time."""
LOADER_FILES = "torch/utils/data/"
WORKER_FILE = "torch/utils/data/_utils/worker.py"
FETCH_FILE = "torch/utils/data/_utils/fetch.py"


def has_optimizer() -> bool:
    """PyTorch marks a class's `step` when it makes the first optimizer of that class."""
    classes = [sys.modules["torch.optim.optimizer"].Optimizer]
    for each in classes:
        classes += type.__subclasses__(each)
    return any(getattr(vars(each).get("step"), "hooked", False) for each in classes)
