"""PyTorch's operators, through a dispatch mode."""

from ..._core.errors import SourceError
from ..._declaration import Declaration


def _check() -> None:
    from importlib.util import find_spec

    if find_spec("torch") is None:
        raise SourceError("PyTorch cannot be imported: install torch")


declaration = Declaration(
    f"{__name__}._source:TorchSource", events=["torch.op"], modules=["torch"], check=_check
)
