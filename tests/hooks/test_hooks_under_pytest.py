"""Real pytest, on switchboard.hooks in place of pluggy, reports what it does on pluggy."""

import re
from pathlib import Path

import pytest
from support import run_python

import switchboard

FILES = {
    "pytest.ini": "[pytest]\n",
    "conftest.py": """
import pytest

class Late:
    def pytest_report_header(self):
        return "from a plugin that a historic hook registered"

def pytest_addoption(parser):
    parser.addoption("--size", type=int, default=2)

def pytest_configure(config):
    config.pluginmanager.register(Late())

def pytest_report_header():
    return "from conftest"

def pytest_generate_tests(metafunc):
    if "size" in metafunc.fixturenames:
        metafunc.parametrize("size", range(metafunc.config.getoption("size")))

@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items):
    result = yield
    items.reverse()
    return result

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    (yield).get_result().sections.append(("seen", item.name + " " + call.when))
""",
    "test_top.py": """
import unittest, warnings, pytest

@pytest.fixture
def broken():
    raise OSError("no fixture")

def test_sizes(size, tmp_path, capsys):
    assert size < 2

def test_error(broken): ...

def test_stop():
    next(iter([]))

@pytest.mark.xfail
def test_expected():
    assert [1] == [2]

def test_warning():
    warnings.warn("careful")

def test_nested(pytester):
    pytester.makepyfile("def test_inner(): ...")
    assert len(pytester.inline_run().getcalls("pytest_runtest_logreport")) == 3

class Case(unittest.TestCase):
    def test_case(self):
        self.assertEqual(1, 1)
""",
    "test_unimportable.py": "import no_such_module",
    "inner/conftest.py": """
import pytest

def pytest_runtest_setup(item):
    pytest.skip("only in this folder")
""",
    "inner/test_inner.py": "def test_skipped(): ...",
}

SCRIPT = """
    import sys
    if sys.argv[1] == "switchboard":
        from switchboard import hooks
        sys.modules["pluggy"] = hooks
    import pytest
    assert pytest.PytestPluginManager.__base__.__module__.startswith(sys.argv[1])
    sys.exit(pytest.main(sys.argv[2:]))
"""
VARIABLES = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTHONPATH": str(Path(switchboard.__file__).parents[1]),
}
OPTIONS = "-v -ra --size=3 -p pytester -p no:cacheprovider --continue-on-collection-errors"


@pytest.mark.slow_native
@pytest.mark.parametrize("options", [OPTIONS, f"{OPTIONS} --debug=log"], ids=["plain", "traced"])
def test_the_report_is_the_same(options, tmp_path, monkeypatch):
    def report(library):
        folder = tmp_path / "suite"
        (folder / "inner").mkdir(parents=True)
        for name, text in FILES.items():
            (folder / name).write_text(text)
        monkeypatch.chdir(folder)
        arguments = [*options.split(), "--basetemp=.scratch"]
        done = run_python(SCRIPT, library, *arguments, status=1, **VARIABLES)
        log = (folder / "log").read_text() if "--debug" in options else ""
        folder.rename(tmp_path / library)
        text = re.sub(r"0x[0-9a-f]+|in [\d.]+s.*|pluggy-[\d.]+|==+", "", done.stdout + done.stderr)
        return text, re.findall(r"^ +(?:finish )?pytest_\w+", log, re.M)

    ours = report("switchboard")
    assert "2 failed, 5 passed, 1 skipped, 1 xfailed, 1 warning, 2 errors" in ours[0]
    assert ("--debug" in options) == (len(ours[1]) > 500)
    assert ours == report("pluggy")
