"""A native program does under a command what it does alone."""

import subprocess
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.unsanitized

OWN = Path(sysconfig.get_config_var("LIBDIR"))
# This one, and those of the system and of pyenv, where there are any.
PYTHONS = {
    library.resolve()
    for folder in (OWN, *Path("/usr/lib").glob("*-linux-gnu"), *OWN.parents[1].glob("3.*/lib"))
    for library in folder.glob("libpython3.*.so.1.0")
}


@pytest.fixture
def compare(cli, programs, system_platform):
    program = programs("self_portrait.c", "-lOpenCL", "-lm", "-ldl")
    cli.environment = {
        k: v for k, v in cli.environment.items() if not k.startswith(("LC_", "LANG"))
    }

    def compare(command, ending):
        alone = subprocess.run(
            [program, ending], env=cli.environment, input="a line", capture_output=True, text=True
        )
        assert "read a line" in alone.stdout, alone.stderr
        done = cli(*command, "--", program, ending, input="a line", status=alone.returncode)
        assert done.out == alone.stdout and "fill" in done.err
        return done

    return compare


@pytest.mark.parametrize("ending", ["return", "_exit", "interrupt", "pipe", "exec"])
def test_signals_locale_streams_children_and_status_are_its_own(compare, ending):
    assert "Python does not show" in compare(["trace"], ending).out


def test_they_are_under_a_kernel_tool_too(compare):
    assert "at exit" in compare(["dump", "--kernel", "fill", "-o", "dumps"], "return").out


@pytest.mark.parametrize("library", sorted(PYTHONS), ids=lambda path: path.name)
def test_so_is_a_python_that_it_starts(compare, library):
    assert "initialized 0" in compare(["trace"], library).out
