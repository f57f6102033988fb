"""This module describes PyTorch's training loop to the tracer. It does not import PyTorch."""

import sys

MODELS = "libtorch.model"
"""This domain has the calls of whole models."""
STEPS = "libtorch.range", "Optimizer.step#"
"""This domain has an optimizer's steps, whose names begin with this prefix."""
PHASES = (
    ("libtorch.op", "autograd::engine::evaluate_function", "backward"),
    ("libtorch.op", "c10d::", "collective"),
    ("libtorch.op", "_c10d_functional::", "collective"),
    (*STEPS, "optimizer"),
    ("libtorch.range", "Optimizer.zero_grad#", "optimizer"),
    ("libtorch.range", "enumerate(DataLoader)#", "data"),
    ("libtorch.compile", "", "compile"),
)
"""Each row has a domain, the prefix of a span's name, and the phase that the span is."""

CACHE = "libtorch.", b"cuda", 2 << 20
"""PyTorch's domains have this prefix. It keeps this runtime's memory, in multiples of this size."""

COMPUTING_FILES = "torch/nn/", "torch/autograd/", "torch/optim/", "torch/_tensor.py"
"""The code in files with these prefixes runs operators all the time."""
LOADER_FILES = "torch/utils/data/"
WORKER_FILE = "torch/utils/data/_utils/worker.py"
FETCH_FILE = "torch/utils/data/_utils/fetch.py"


def has_optimizer() -> bool:
    """Return whether an optimizer was made. PyTorch marks a class's `step` at its first one."""
    classes = [sys.modules["torch.optim.optimizer"].Optimizer]
    for each in classes:
        classes += type.__subclasses__(each)
    return any(getattr(vars(each).get("step"), "hooked", False) for each in classes)
