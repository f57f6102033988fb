"""The stress program runs under a sanitizer, on the real core and on copies that lack a step."""

import json
import os
import re
import shutil
import subprocess
import sys
from typing import NamedTuple

import pytest
from support import ROOT, SANITIZERS, run_python

SCRIPT = """
    import ctypes, json, sys
    package, library, goals, refuser, when = sys.argv[1:]
    sys.path.insert(0, package)
    from support.stress import Stress
    from switchboard._native.core.lock import is_fenced
    if when == "from the start":
        assert ctypes.CDLL(refuser).refuse_membarrier() == 0
    stress = Stress(library, 2)
    if when == "later":
        assert ctypes.CDLL(refuser).refuse_membarrier() == 0
    print(stress.run(json.loads(goals))[0])
    assert is_fenced() == (when != "never")
"""
GOALS = {"heard": 10**6, "writes": 2000, "cycles": 30, "threads": 300, "python_writes": 20}
RACE = "ThreadSanitizer: (data race|heap-use-after-free)"
FREED = f"{RACE}|AddressSanitizer: heap-use-after-free"


class Mutant(NamedTuple):
    file: str
    old: str
    new: str
    module: str  # of the core: the one that is compiled with the change
    symptom: str
    sanitizers: tuple[str, ...] = ("thread", "address")


MUTANTS = {
    "a writer's wait for readers": Mutant(
        "core/lock.pyx", "wait_for_reader(&reader.frames[i])", "pass", "lock", FREED, ("thread",)
    ),
    "a list's wait for its pins": Mutant(
        "core/reclamation.pyx", "if in_a_frame(handlers):", "if False:", "reclamation", FREED
    ),
    "a removal's wait for calls": Mutant(
        "core/reclamation.pyx", "quiet = False", "pass", "reclamation", f"{FREED}|after its removal"
    ),
    "the release that unpins": Mutant(
        "platform/machine.h", "__ATOMIC_RELEASE", "__ATOMIC_RELAXED", "fast_path", RACE, ("thread",)
    ),
    "the acquire that reads a record": Mutant(
        "platform/machine.h", "__ATOMIC_ACQUIRE", "__ATOMIC_RELAXED", "delivery", RACE, ("thread",)
    ),
}


@pytest.fixture
def stress(stress_library, libraries):
    def stress(package, goals, refused="never", **options):
        refuser = libraries("refuse_membarrier.c")
        arguments = package, stress_library, json.dumps(goals), refuser, refused
        return run_python(SCRIPT, *arguments, **options)

    return stress


def build_mutant(mutant, folder):
    """The copies keep their times, so only what is newer than the checkout's build is compiled."""
    for name in ("switchboard", "cython_ext", "build"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("setup.py", "setup.cfg", "README.md"):
        shutil.copy2(ROOT / name, folder)
    changed = folder / "cython_ext" / mutant.file
    before = changed.stat()
    assert changed.read_text().count(mutant.old) == 1
    changed.write_text(changed.read_text().replace(mutant.old, mutant.new))
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    for built in (folder / "build").glob(f"objects-*/**/core/{mutant.module}.o"):
        built.unlink()
    python = sys.executable.removesuffix("-sanitized")
    command = [python, "setup.py", "build_ext", "--inplace"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("refused", ["never", "from the start", "later"])
def test_nothing_is_found_whether_or_not_membarrier_is_refused(stress, refused):
    done = stress(ROOT, GOALS, refused)
    print(done.stdout)
    assert "Sanitizer" not in done.stderr


@pytest.mark.parametrize(
    "step",
    [name for name, each in MUTANTS.items() if set(each.sanitizers) & set(SANITIZERS.split(","))],
)
def test_it_is_found_when_this_is_taken_out(stress, tmp_path, step):
    build_mutant(MUTANTS[step], tmp_path)
    without_end = {"heard": 10**15}
    for _ in range(30):  # the broken core may crash before the sanitizer has seen why
        done = stress(tmp_path, without_end, status=None)
        if done.returncode and re.search(MUTANTS[step].symptom, done.stderr):
            return
    pytest.fail(done.stderr)
