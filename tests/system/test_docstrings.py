"""The examples in the public docstrings run, and print what they show.

Each module's run in a process and a folder of their own, since they attach runtimes and write
files. They see the module's public names, and what the example in its own docstring defines.
"""

import doctest
import inspect
import subprocess
import sys
from importlib import import_module

import pytest

KERNELS = pytest.param(".tools.kernels", marks=pytest.mark.pyopencl)
MODULES = ["", ".hooks", ".ops", ".testing", KERNELS, ".tools.trace", ".tools.watch"]


def documented(module):
    """Yield each public object's name and docstring. An inherited member comes once."""
    seen = set()
    for name in module.__all__:
        value = getattr(module, name)
        members = inspect.getmembers(value, inspect.isroutine) if inspect.isclass(value) else []
        for label, each in [(name, value), *((f"{name}.{key}", each) for key, each in members)]:
            if callable(each) and each.__doc__ not in seen and "._" not in label:
                seen.add(each.__doc__)
                yield label, each.__doc__ or ""


def run_examples(module):
    """Return how many of a module's examples failed, and how many ran."""
    parser, runner = doctest.DocTestParser(), doctest.DocTestRunner()
    names = {name: getattr(module, name) for name in module.__all__}
    opening = parser.get_doctest(module.__doc__, names, module.__name__, None, None)
    runner.run(opening, clear_globs=False)
    for name, text in documented(module):
        runner.run(parser.get_doctest(text, opening.globs, name, None, None))
    return runner.failures, runner.tries


@pytest.mark.slow
@pytest.mark.parametrize("name", MODULES)
def test_the_examples_print_what_they_show(name, tmp_path):
    command = [sys.executable, __file__, f"switchboard{name}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


if __name__ == "__main__":
    failed, tried = run_examples(import_module(sys.argv[1]))
    sys.exit(f"{failed} of {tried} examples failed" if failed or not tried else 0)
