"""`make test-gpu`: build with this Python, run the GPU tests and benchmarks, and write a report.

It needs no network and no pip, changes nothing in this Python's environment, and keeps to a budget
of time. Other arguments go to pytest.
"""

import argparse
import os
import platform
import re
import shutil
import signal
import sys
import sysconfig
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from dependencies import ROOT, requirements, supply
from processes import DEADLINE, NO_GPU, run_bounded

SCRATCH = ROOT / "build/gpu"
REPORT = ROOT / "build/gpu-report.txt"
SECONDS, BENCH_SECONDS = 570, 120  # in all, and of that
LINES_OF_A_FAILURE = 14
WANTING = "skipped for want of a GPU"
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
VERSIONS = """
import importlib.metadata as m, re
wanted = re.compile("torch|triton|jax|cupy.*|numpy|cython|nvidia.cuda.cupti.*", re.I)
names = {each.name for each in m.distributions() if wanted.fullmatch(each.name or "")}
print(*sorted(f"{name} {m.version(name)}" for name in names), sep=", ")
"""


class Report:
    """It is saved line by line, so that a run which is cut off still leaves one."""

    def __init__(self, path):
        self._path, self.counts = path, Counter()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("")

    def say(self, text, indent=0):
        lines = "".join(f"{' ' * indent}{line[:200]}\n" for line in text.splitlines())
        print(lines, end="", flush=True)
        with self._path.open("a") as file:
            file.write(lines)

    def result(self, outcome, name, detail=""):
        self.counts[outcome] += 1
        self.say(f"{outcome.split()[0]:8}{name}")
        lines = detail.strip().splitlines()
        if len(lines) > 2 * LINES_OF_A_FAILURE:  # a crash is told first, and an exception last
            lines[LINES_OF_A_FAILURE:-LINES_OF_A_FAILURE] = ["..."]
        self.say("\n".join(lines), indent=10)

    def conclude(self):
        """The exit status."""
        is_good = self.counts["passed"] and not (self.counts["failed"] or self.counts[WANTING])
        counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(self.counts.items()))
        self.say(f"\n{'PASSED' if is_good else 'FAILED'}: {counts or 'nothing ran'}")
        return int(not is_good)


def run_pytest(report, arguments, seconds, scratch=SCRATCH):
    """Adds its tests to the report, and gives what it printed."""
    results = scratch / "results.xml"
    results.unlink(missing_ok=True)
    options = [f"--junitxml={results}", "-o", "junit_family=xunit1", f"--basetemp={scratch}/tmp"]
    variables = {DEADLINE: str(time.time() + seconds - 5), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = run_bounded(
        [*PYTEST, *options, *arguments],
        seconds,
        signal.SIGINT,
        cwd=ROOT,
        env=os.environ | variables,
    )
    cases = ElementTree.parse(results).iter("testcase") if results.exists() else ()
    for case in (each for each in cases if each.get("name")):
        name = f"{case.get('name')} ({float(case.get('time')):.0f} s)"
        printed = "\n".join(each.get("value") for each in case.iter("property"))
        if problems := [*case.iter("failure"), *case.iter("error")]:
            report.result("failed", name, f"{printed}\n{problems[0].text}")
        elif (skipped := case.find("skipped")) is not None:
            reason = skipped.get("message")
            report.result(WANTING if reason.startswith(NO_GPU) else "skipped", f"{name}: {reason}")
        else:
            report.result("passed", name, printed)
    if done.status not in (0, 1) or not results.exists():
        report.result("failed", f"pytest {arguments[-1]}", f"{done.ending}\n{done.out}{done.err}")
    return done.out


def prepare(seconds):
    """Gives what keeps the tests from running, if anything does."""
    if not Path(sysconfig.get_paths()["include"], "Python.h").exists() or not shutil.which("cc"):
        return "building needs a C compiler and this Python's headers"
    site = SCRATCH / "site"
    shutil.rmtree(site, ignore_errors=True)
    site.mkdir(parents=True)
    if missing := supply(requirements(), ROOT / ".wheels", site):
        cure = "make gpu-wheels GPU_PYTHON={}.{} GPU_MACHINE=".format(*sys.version_info)
        return (
            f"neither this Python nor .wheels has {', '.join(missing)}\n"
            f"where there is a network, run `{cure}{platform.machine()}`, and bring .wheels along"
        )
    path = [str(ROOT), str(site), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, path))
    build = [sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"]
    done = run_bounded(build, seconds, signal.SIGKILL, cwd=ROOT)
    return done.status != 0 and f"{done.ending}\n{done.err}"


def say_versions(report):
    report.say(f"Python {platform.python_version()}, {platform.platform()}")
    doctor = "import sys, torch, switchboard.cli as c; sys.argv[1:] = ['doctor', 'cuda']; c.main()"
    for command in [
        ["git", "describe", "--always", "--dirty"],
        [sys.executable, "-c", VERSIONS],
        ["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"],
        ["nvcc", "--version"],
        [sys.executable, "-c", doctor],
    ]:
        if shutil.which(command[0]):
            done = run_bounded(command, 30, cwd=ROOT)
            report.say((done.out or done.err or done.ending).strip().splitlines()[-1])
        else:
            report.say(f"no {command[0]}")


def run_benchmarks(report, deadline):
    """Each in a process of its own."""
    names = re.findall(r"^def (test_\w+)", (ROOT / "bench/test_cuda.py").read_text(), re.M)
    for at, name in enumerate(names):
        options = ["-p", "pytest_benchmark.plugin", "--benchmark-quiet"]
        share = max(1, (deadline - time.monotonic()) / (len(names) - at))
        printed = run_pytest(report, [*options, f"bench/test_cuda.py::{name}"], share)
        report.say("\n".join(re.findall(r"^GPU step.*", printed, re.M)), indent=10)


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--bench-only", action="store_true")
    parser.add_argument("--seconds", type=float, default=SECONDS, help="for the whole run")
    options, for_pytest = parser.parse_known_args()
    began, report = time.monotonic(), Report(REPORT)
    deadline = began + options.seconds
    print("Building, which takes a minute or two.", flush=True)
    if problem := prepare(options.seconds):
        report.result("failed", "the build", problem)
        return report.conclude()
    say_versions(report)
    report.say(f"Ready after {time.monotonic() - began:.0f} s\n\n")
    if not options.bench_only:
        chosen = [
            "--confcutdir=tests/system/gpu",
            "-m",
            "gpu or offline",
            *for_pytest,
            "tests/system/gpu",
        ]
        run_pytest(report, chosen, max(10, deadline - time.monotonic() - BENCH_SECONDS))
    if not for_pytest:
        run_benchmarks(report, deadline)
    report.say(f"\nIt took {time.monotonic() - began:.0f} s. This is {REPORT.relative_to(ROOT)}.")
    return report.conclude()


if __name__ == "__main__":
    sys.exit(main())
