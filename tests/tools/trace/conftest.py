from support.cli import cli  # noqa: F401
from traced_job import traced  # noqa: F401
