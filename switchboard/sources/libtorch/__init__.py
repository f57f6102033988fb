"""PyTorch's operators by name and time alone. The package `torch` has the implementation."""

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
        "collective": {0: "call"},
    },
    default=True,
    events=["libtorch.op", "libtorch.range", "libtorch.collective"],
    titles={
        "libtorch.range": "message",
        "libtorch.collective": "message",
        "libtorch.module": "path",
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
