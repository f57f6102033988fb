from support.cli import cli  # noqa: F401
