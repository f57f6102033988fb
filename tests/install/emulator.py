"""An environment for an AArch64 wheel, under qemu-user. As a program, it runs tests in one."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import ziglang

ROOT = Path(__file__).parents[2]
SYSTEM = ROOT / ".checks/arm-system"
TARGETS = ROOT / ".checks/targets"
ZIG = Path(ziglang.__file__).with_name("zig")
FOR_TESTS = "cffi cython greenlet hypothesis pluggy<1.8 pyopencl pytest setuptools".split()  # noqa: SIM905


def version_of(wheel):
    """As in 3.14t."""
    return "3." + wheel.name.split("-")[3].removeprefix("cp3")


def write_command(path, *words):
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
    path.chmod(0o755)


def make_environment(folder, wheel, *requirements, system=SYSTEM, page_size=4096):
    """Gives its `bin`. The kernel cannot start an Arm program, so `python` there is a script."""
    version = version_of(wheel)
    base, commands = TARGETS / f"{version}-aarch64", folder / "bin"
    commands.mkdir(parents=True)
    (folder / "pyvenv.cfg").write_text(f"home = {base}/bin\ninclude-system-site-packages = false\n")
    python = commands / "python"
    libraries = system / "usr/lib/aarch64-linux-gnu"
    # qemu's -L does not redirect every system call, so PoCL must find itself by its true path.
    variables = f"PATH={commands}:/usr/bin:/bin", f"LD_LIBRARY_PATH={libraries}"
    emulate = "qemu-aarch64", "-cpu", "neoverse-n1", "-p", page_size, "-L", system
    write_command(python, "env", *variables, *emulate, "-0", python, base / "bin/python")
    write_command(commands / "switchboard", python, "-P", "-m", "switchboard")
    target = "-target", "aarch64-linux-gnu.2.36", f"-L{libraries}"
    for name in ("cc", "c++"):
        write_command(commands / name, ZIG, name, *target, "-fno-sanitize=undefined")
    write_command(commands / "objdump", *emulate, system / "usr/bin/objdump")
    # PoCL links each kernel with this.
    folders = libraries, system / "lib/aarch64-linux-gnu", *system.glob("usr/lib/gcc/*/*")
    search = [f"-L{folder}" for folder in folders]
    link = ZIG, "ld.lld", f"--sysroot={system}", *search
    write_command(commands / "aarch64-unknown-linux-gnu-ld", *link)
    tags = ["--python-version", version.rstrip("t"), "--abi", wheel.name.split("-")[3]]
    tags += [f"--platform=manylinux{glibc}_aarch64" for glibc in ("2014", "_2_27", "_2_28")]
    site = "--target", folder / f"lib/python{version}/site-packages"
    pip = sys.executable, "-m", "pip", "install", "--quiet", "--only-binary", ":all:"
    subprocess.run([*pip, *tags, *site, wheel, *requirements], check=True)
    return commands


def run_tests(wheel, page_size, *arguments):
    """In an empty folder, so that Python finds the wheel's package and not the checkout's."""
    with tempfile.TemporaryDirectory() as folder:
        commands = make_environment(Path(folder), Path(wheel), *FOR_TESTS, page_size=page_size)
        command = commands / "python", "-m", "pytest", "--emulated", *arguments
        return subprocess.run(command, cwd=folder).returncode


if __name__ == "__main__":
    sys.exit(run_tests(*sys.argv[1:]))
