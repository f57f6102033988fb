"""This source hears PyTorch's operators with their tensors. `libtorch` is implemented here too."""

from switchboard import Declaration, SourceError


def check_installed() -> None:
    from importlib.util import find_spec

    if find_spec("torch") is None:
        raise SourceError("PyTorch cannot be imported: install torch")


declaration = Declaration(
    f"{__name__}._source:TorchSource",
    catalogue=lambda: {"torch.op": "one for each operator, such as aten.add.Tensor"},
    events=["torch.op"],
    operators="torch.op",
    modules=["torch"],
    check=check_installed,
    arrays=f"{__name__}._tensors:array_of",
)
declaration._models = "switchboard.tools.watch.torch:models"
