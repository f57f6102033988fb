"""An environment for an AArch64 wheel, under qemu-user. As a program, it runs tests in one.

These things depend on the processor:

- The thread pointer, which finds a reader's slot, is `tpidr_el0`. The tests of threads check it.
- The cycle counter is not used, since it may tick only every 40 ns. Each event reads the real
  clock, which the tests of times check.
- Pages may have 64 KiB, so every mapped offset and library segment is a multiple of that. The tests
  of spans and of the tracer run again with such pages.
- Cache lines may have 128 bytes, so reader slots and the ring's counters are that far apart
  everywhere. Nothing checks that, since it shows only in speed.
- The sampler's program counter is `uc_mcontext.pc`, which profiling a kernel on PoCL checks.
- C++ returns a structure to the `libtorch` source in `x8`, so three instructions move it to where C
  expects it. Tracing PyTorch for Arm checks that.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import ziglang

ROOT = Path(__file__).parents[3]
SYSTEM = ROOT / ".checks/arm-system"
TARGETS = ROOT / ".checks/targets"
ZIG = Path(ziglang.__file__).with_name("zig")
# pip would choose PyTorch's requirements by this machine's processor, and so bring CUDA.
TORCH, FOR_TORCH = "torch==2.10.0", ("filelock", "fsspec", "jinja2", "networkx", "sympy")
GLIBCS = "2014", *(f"_2_{minor}" for minor in range(17, 29))  # pip takes only those named
CORE = "batches c_api chandler domains fast_path hazards lifecycle model payloads process queue"
CORE += " registration spans stacks stamps threads zones"
# The rest of the tracer's tests are of analyses, of disks, or of reading another process's stacks.
TRACER = "briefs commands decoder_limits formats perfetto programs reports ring runtimes snapshot"
TRACER += " sql standby stored_payloads"
# By the size of a page. With large ones the emulator's /proc/self is wrong, so few tests can run.
TESTS = {
    4096: [
        *(f"board/test_{name}.py" for name in CORE.split()),
        *(f"tools/trace/test_{name}.py" for name in TRACER.split()),
        *("hooks", "ops", "tools/kernels/test_profile.py"),
        "sources/pytorch/test_libtorch.py",
    ],
    65536: ["board/test_spans.py", "tools/trace/test_programs.py"],
}


def version_of(wheel):
    """As in 3.14t."""
    return "3." + wheel.name.split("-")[3].removeprefix("cp3")


def write_command(path, *words):
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
    path.chmod(0o755)


def write_commands(folder, wheel, system=SYSTEM, page_size=4096):
    """Gives its `bin`. The kernel cannot start an Arm program, so `python` there is a script."""
    version = version_of(wheel)
    base, commands = TARGETS / f"{version}-aarch64", folder / "bin"
    commands.mkdir(parents=True, exist_ok=True)
    (folder / "pyvenv.cfg").write_text(f"home = {base}/bin\ninclude-system-site-packages = false\n")
    # qemu's /proc/self/maps leaves out a file's last page unless that is whole, and with it code.
    for library in folder.glob("lib/*/site-packages/switchboard/**/*.so"):
        os.truncate(library, -(-library.stat().st_size // page_size) * page_size)
    python = commands / "python"
    libraries = system / "usr/lib/aarch64-linux-gnu"
    # conda-forge's libraries need its libstdc++, also where PyTorch is the first to load one.
    (commands / "libstdc++.so.6").unlink(missing_ok=True)
    (commands / "libstdc++.so.6").symlink_to(base / "lib/libstdc++.so.6")
    # qemu's -L does not redirect every system call, so PoCL must find itself by its true path.
    variables = f"PATH={commands}:/usr/bin:/bin", f"LD_LIBRARY_PATH={commands}:{libraries}"
    variables += "CC=cc", "LDSHARED=cc -shared"  # conda-forge's Python would name its own tools
    emulate = "qemu-aarch64", "-cpu", "neoverse-n1", "-p", page_size, "-L", system
    caching = "-u", "PYTHONDONTWRITEBYTECODE"  # compiling at every start is slow there
    write_command(python, "env", *caching, *variables, *emulate, "-0", python, base / "bin/python")
    write_command(commands / "emulate", *emulate)
    write_command(commands / "switchboard", python, "-P", "-m", "switchboard")
    for name, tool in {"cc": "gcc", "c++": "g++", "objdump": "objdump"}.items():
        write_command(commands / name, f"aarch64-linux-gnu-{tool}")
    # PoCL links each kernel with this.
    folders = libraries, system / "lib/aarch64-linux-gnu", *system.glob("usr/lib/gcc/*/*")
    search = [f"-L{folder}" for folder in folders]
    link = ZIG, "ld.lld", f"--sysroot={system}", *search
    write_command(commands / "aarch64-unknown-linux-gnu-ld", *link)
    return commands


def install(folder, wheel, *arguments):
    version = version_of(wheel)
    tags = ["--python-version", version.rstrip("t"), "--abi", wheel.name.split("-")[3]]
    tags += [f"--platform=manylinux{glibc}_aarch64" for glibc in GLIBCS]
    site = "--target", folder / f"lib/python{version}/site-packages"
    pip = sys.executable, "-m", "pip", "install", "--quiet", "--only-binary", ":all:"
    subprocess.run([*pip, *tags, *site, *arguments], check=True)


def run_tests(wheel, *arguments):
    """In an empty folder, so that Python finds the wheel's package and not the checkout's."""
    with tempfile.TemporaryDirectory() as temporary:
        folder, statuses = Path(temporary), []
        install(folder, wheel, f"{wheel}[test,readers,cuda-headers]", "pytest-xdist", *FOR_TORCH)
        install(folder, wheel, "--no-deps", TORCH)
        for page_size, tests in TESTS.items():
            python = write_commands(folder, wheel, page_size=page_size) / "python"
            options = "--emulated", "--no-skips", "--without=qemu-user", "--numprocesses=auto"
            paths = [ROOT / "tests" / test for test in tests]
            command = python, "-m", "pytest", *options, *paths, *arguments
            statuses.append(subprocess.run(command, cwd=folder).returncode)
        return max(statuses)


if __name__ == "__main__":
    sys.exit(run_tests(Path(sys.argv[1]).resolve(), *sys.argv[2:]))
