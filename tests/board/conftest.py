import importlib

import pytest


@pytest.fixture(scope="session", autouse=True)
def slow_imports():
    """Import these now, or a thread of ours would, within the five seconds of a test's `flush`."""
    for name in ("numpy", "structlog"):
        importlib.import_module(name)
