"""Clean environments outside the checkout."""

import os
import shutil
import subprocess
import sys

from support import ROOT

NOT_INHERITED = ("PYTHON", "GIT_", "SWITCHBOARD_", "OPENCL_LAYERS", "NVTX_", "VIRTUAL_ENV")


def run(*command, cwd, status=0):
    clean = {key: value for key, value in os.environ.items() if not key.startswith(NOT_INHERITED)}
    done = subprocess.run(command, cwd=cwd, env=clean, capture_output=True, text=True, timeout=3000)
    assert done.returncode == status, (done.stdout + done.stderr)[-6000:]
    return done


class Environment:
    """A virtual environment, and beside it a copy of the examples."""

    def __init__(self, folder, *arguments_of_pip, python=sys.executable):
        self.folder = folder
        self.examples = shutil.copytree(ROOT / "docs/examples", folder / "examples")
        run(python, "-m", "venv", "venv", cwd=folder)
        self.install(*arguments_of_pip)

    def __call__(self, program, *arguments, cwd=None, status=0):
        program = self.folder / "venv/bin" / program
        return run(program, *arguments, cwd=cwd or self.examples, status=status)

    def install(self, *arguments):
        self("pip", "install", "--no-compile", *arguments)
