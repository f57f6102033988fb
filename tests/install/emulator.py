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


def version_of(wheel):
    """As in 3.14t."""
    return "3." + wheel.name.split("-")[3].removeprefix("cp3")


def write_command(path, *words):
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
    path.chmod(0o755)


def make_environment(folder, wheel, *requirements, system=SYSTEM):
    """Gives its `bin`. The kernel cannot start an Arm program, so `python` there is a script."""
    version = version_of(wheel)
    base, commands = TARGETS / f"{version}-aarch64", folder / "bin"
    commands.mkdir(parents=True)
    (folder / "pyvenv.cfg").write_text(f"home = {base}/bin\ninclude-system-site-packages = false\n")
    python = commands / "python"
    variables = f"PATH={commands}:/usr/bin:/bin", f"OCL_ICD_VENDORS={system}/etc/OpenCL/vendors"
    emulate = "qemu-aarch64", "-cpu", "neoverse-n1", "-L", system, "-0", python
    write_command(python, "env", *variables, *emulate, base / "bin/python")
    write_command(commands / "switchboard", python, "-P", "-m", "switchboard")
    target = "-target", "aarch64-linux-gnu.2.36", f"-L{system}/usr/lib/aarch64-linux-gnu"
    for name in ("cc", "c++"):
        write_command(commands / name, ZIG, name, *target, "-fno-sanitize=undefined")
    # PoCL links each kernel with this.
    write_command(commands / "aarch64-unknown-linux-gnu-ld", ZIG, "ld.lld", f"--sysroot={system}")
    tags = ["--python-version", version.rstrip("t"), "--abi", wheel.name.split("-")[3]]
    tags += [f"--platform=manylinux{glibc}_aarch64" for glibc in ("2014", "_2_27", "_2_28")]
    site = "--target", folder / f"lib/python{version}/site-packages"
    pip = sys.executable, "-m", "pip", "install", "--quiet", "--only-binary", ":all:"
    subprocess.run([*pip, *tags, *site, wheel, *requirements], check=True)
    return commands
