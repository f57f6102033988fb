"""These compile the package twice and need a package index, so only `-m install` selects them."""


def pytest_configure(config):
    config.addinivalue_line("markers", "install: installs the package into a clean environment")


def pytest_collection_modifyitems(config, items):
    if "install" not in config.getoption("markexpr"):
        left_out = [item for item in items if item.get_closest_marker("install")]
        items[:] = [item for item in items if item not in left_out]
        config.hook.pytest_deselected(items=left_out)
