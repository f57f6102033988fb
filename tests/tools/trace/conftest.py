from running import traced  # noqa: F401
from support.cli import cli  # noqa: F401
