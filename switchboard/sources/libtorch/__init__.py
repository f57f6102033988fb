"""This source hears PyTorch's operators by name and time. The package `torch` implements it."""

from switchboard import Declaration

from ..torch import check_installed

_FIXED = {
    "libtorch.range": "range",
    "libtorch.collective": "collective",
    "libtorch.inputs": "inputs",
    "libtorch.module": "forward",
    "libtorch.memory": "tensor memory",
}

declaration = Declaration(
    "switchboard.sources.torch._libtorch:LibtorchSource",
    catalogue=lambda: {
        "libtorch.op": "one for each operator, such as aten::addmm",
        **{domain: {0: name} for domain, name in _FIXED.items()},
        "collective": {0: "call", 1: "failed"},
        "libtorch.model": {0: "call"},
        "libtorch.compile": {0: "compile"},
    },
    default=True,
    events=[f"libtorch.{name}" for name in ("op", "range", "collective", "model", "compile")],
    titles={
        "libtorch.range": "message",
        "libtorch.collective": "message",
        "libtorch.module": "path",
        "libtorch.model": "path",
        "libtorch.compile": "message",
    },
    ranges="libtorch.range",
    operators="libtorch.op",
    collectives="libtorch.collective",
    failures=["libtorch.collective"],
    details={
        "shapes": "libtorch.inputs",
        "modules": "libtorch.module",
        "memory": "libtorch.memory",
    },
    modules=["torch"],
    libraries=["libtorch_cpu"],
    check=check_installed,
)
declaration._loop = "switchboard.sources.torch._loop"
