"""Build the sdist, and manylinux wheels from it. `make wheels` runs this.

    build_wheels.py OUTPUT PYTHONS 3.11-x86_64 3.14t-aarch64 ...

PYTHONS has a folder for each target, with its interpreter. Only the headers are used: Cython's C
suits every version, and zig compiles it for any processor and glibc.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import ziglang

GLIBC_MINOR = 28
ZIG = Path(ziglang.__file__).with_name("zig")
ROOT = Path(__file__).parents[2]


def run(module: str, *arguments: str | Path, **variables: str) -> str:
    done = subprocess.run(
        [sys.executable, "-m", module, *arguments],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}\n{module} failed")
    return done.stdout


def only(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


def build_wheel(source: Path, python: Path, scratch: Path) -> Path:
    version, machine = python.name.split("-")
    abi = version.replace(".", "")
    compiler = f"{ZIG} cc -target {machine}-linux-gnu.2.{GLIBC_MINOR}"
    for built in source.glob("build/*"):
        if built.name != "cython":
            shutil.rmtree(built)
    run(
        *("build", "--wheel", "--no-isolation", "--outdir", scratch, source),
        CC=f"{compiler} -I{python}/include/python{version}",
        CFLAGS="-DNDEBUG -fwrapv -fno-sanitize=undefined",  # zig would check by default
        LDSHARED=f"{compiler} -shared -s",
        SETUPTOOLS_EXT_SUFFIX=f".cpython-{abi}-{machine}-linux-gnu.so",
    )
    python_tags = f"--python-tag=cp{abi.rstrip('t')}", f"--abi-tag=cp{abi}"
    platform_tag = f"--platform-tag=manylinux_2_{GLIBC_MINOR}_{machine}"
    run("wheel", "tags", "--remove", *python_tags, platform_tag, only(scratch, "*.whl"))
    return audited(only(scratch, "*.whl"), machine)


def audited(wheel: Path, machine: str) -> Path:
    """Return the wheel if auditwheel accepts it, and exit if not.

    `auditwheel repair` would take only this machine's policies, and has nothing to add.
    """
    verdict = run("auditwheel", "show", "--json", wheel)
    accepted = [f"manylinux_2_{minor}_{machine}" for minor in range(GLIBC_MINOR + 1)]
    if json.loads(verdict)["overall_tag"] not in accepted:
        sys.exit(f"{verdict}\nauditwheel does not accept {wheel.name}")
    return wheel


def main(output: Path, pythons: Path, targets: list[str]) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        run("build", "--sdist", "--no-isolation", "--outdir", scratch, ROOT)
        sdist = only(scratch, "*.tar.gz")
        with tarfile.open(sdist) as archive:
            archive.extractall(scratch / "source", filter="data")
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir()
        shutil.move(sdist, output)
        for target in targets:
            wheel = build_wheel(only(scratch, "source/*"), pythons / target, scratch / target)
            print(f"{wheel.stat().st_size / 2**20:.1f} MiB  {wheel.name}", flush=True)
            shutil.move(wheel, output)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]).resolve(), sys.argv[3:])
