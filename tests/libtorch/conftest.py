from cli_support import cli  # noqa: F401
