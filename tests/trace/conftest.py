from cli_support import cli  # noqa: F401
from running import traced  # noqa: F401
