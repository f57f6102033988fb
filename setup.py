"""Builds cython_ext/ into the package. Everything else is in setup.cfg."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

if sys.platform != "linux":
    sys.exit("switchboard runs on Linux only")

SOURCES = Path("cython_ext")
INCLUDE = Path("switchboard/include")
STAGE = Path("build/cython")
JOBS = os.cpu_count() or 1
HEADERS = [str(path) for folder in (SOURCES, INCLUDE) for path in sorted(folder.rglob("*.h"))]
FLAGS = ["-O2", "-g0", "-fno-plt", "-fvisibility=hidden", "-fno-strict-aliasing"]
FLAGS += ["-falign-functions=64", "-Wno-sign-compare"]
LINK_FLAGS = ["-fno-lto"]  # conda asks for it, but each module is one file
if sanitizers := os.environ.get("SWITCHBOARD_SANITIZE"):
    LINK_FLAGS += [f"-fsanitize={sanitizers}"]
    FLAGS += ["-O1", "-g1", "-fno-omit-frame-pointer", "-fno-sanitize-recover=all"]
FLAGS += LINK_FLAGS


def staged_sources() -> Path:
    """Cython takes module names from folders, so show it cython_ext/ as switchboard/_core/."""
    core = STAGE / "switchboard" / "_core"
    for source in SOURCES.rglob("*.p[xy][xd]"):
        link = core / source.relative_to(SOURCES)
        link.parent.mkdir(parents=True, exist_ok=True)
        for package in (link.parent, core, core.parent):
            if not (package / "__init__.py").exists():
                (package / "__init__.py").touch()
        if not link.exists() or link.read_bytes() != source.read_bytes():
            link.write_bytes(source.read_bytes())
    return core


def extension(name: str, source: Path, link_flags: tuple[str, ...] = ()) -> Extension:
    return Extension(
        f"switchboard._core.{name}",
        [str(source)],
        include_dirs=[str(SOURCES), str(INCLUDE)],
        depends=HEADERS,
        extra_compile_args=FLAGS,
        extra_link_args=[*LINK_FLAGS, *link_flags],
    )


core = staged_sources()
modules = [source.relative_to(SOURCES) for source in sorted(SOURCES.rglob("*.pyx"))]
setup(
    ext_modules=[
        *cythonize(
            [extension(".".join(path.with_suffix("").parts), core / path) for path in modules],
            include_path=[str(STAGE), str(INCLUDE)],
            compiler_directives={
                "language_level": 3,
                "auto_pickle": False,
                "binding": False,
                "cdivision": True,
                "freethreading_compatible": True,
                # Printing the traceback of a SystemExit would end the process on the spot.
                "unraisable_tracebacks": False,
            },
        ),
        extension("main_interpreter", SOURCES / "main_interpreter.c"),
        # Not Python modules: a runtime opens them, and may close them while we still use them.
        extension("opencl.layer", SOURCES / "opencl" / "layer.c", ("-Wl,-z,nodelete",)),
        extension("cuda.injection", SOURCES / "cuda" / "injection.c"),
        extension("nvtx.injection", SOURCES / "nvtx" / "injection.c", ("-Wl,-z,nodelete",)),
    ],
    options={"build_ext": {"parallel": JOBS}},
)
