"""These tests run `report --by plugin` on real pytest, with a cause planted in one plugin."""

import re

from support import ROOT
from support.cli import cli  # noqa: F401

CONFTEST = """
import time, pytest
from switchboard.ops import Registry

ops = Registry()
ops.impl("slow::wait", time.sleep)

class Innocent:
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self):
        return (yield)

class Slow:
    def pytest_runtest_setup(self):
        ops["slow::wait"](0.25)

def pytest_configure(config):
    config.pluginmanager.register(Innocent(), "innocent")
    config.pluginmanager.register(Slow(), "slow")
"""


def test_a_plugin_has_the_time_of_what_it_calls_and_its_wrapper_has_not(cli):  # noqa: F811
    page = (ROOT / "docs/tasks/host-plugins.md").read_text()
    (cli.folder / "run_pytest.py").write_text(
        re.search(r"# run_pytest.py\n(.*?)```", page, re.S)[1]
    )
    (cli.folder / "conftest.py").write_text(CONFTEST)
    (cli.folder / "test_two.py").write_text("def test_a(): ...\ndef test_b(): ...")
    cli.environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    cli("trace", "-o", "run.pftrace", "run_pytest.py")

    rows = cli.rows("run.pftrace", "--by", "plugin")
    assert rows == sorted(rows, key=lambda row: -row["self_us"])
    setup = {row["plugin"]: row for row in rows if row["name"] == "pytest_runtest_setup"}
    assert setup["slow"]["count"] == 2 and setup["slow"]["self_us"] >= 500_000
    assert setup["slow"]["self_us"] == setup["slow"]["total_us"]
    assert setup["innocent"]["count"] == 4
    assert setup["innocent"]["total_us"] < setup["slow"]["total_us"]
    around = next(row for row in rows if row["name"] == "pytest_runtestloop" and row["count"] == 1)
    assert around["total_us"] - around["self_us"] >= 500_000
    table = cli("report", "run.pftrace", "--by", "plugin", "--top", 100).out
    assert re.search(r"^slow .* \d+% +pytest_runtest_setup", table, re.M)


def test_a_trace_without_plugin_spans_names_the_cure(cli):  # noqa: F811
    cli.trace("query.emit()")
    assert "enable_plugin_spans()" in cli("report", "run.json", "--by", "plugin", status=2).err
