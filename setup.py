"""Build cython_ext/ into switchboard/_native/. Everything else is in setup.cfg.

Each folder of Cython modules is linked into one shared library.
"""

import gc
import os
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext

SOURCES = Path("cython_ext")
INCLUDE = Path("switchboard/include")
PACKAGE = "switchboard._native"
EMBEDDING = SOURCES / "embedding"
LINKED = "libswitchboard"  # what that folder becomes. Programs link to it, so its name is plain.
JOBS = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
HEADERS = [path for folder in (SOURCES, INCLUDE) for path in sorted(folder.rglob("*.h"))]
SANITIZERS = os.environ.get("SWITCHBOARD_SANITIZE", "")
STAGE = Path("build/cython")
OBJECTS = Path("build", f"objects-{sysconfig.get_config_var('SOABI')}-{SANITIZERS or 'plain'}")
# In a wheel, an editable one too, this folder's files are installed beside the package.
DATA = [("../platlib", ["switchboard/_run/switchboard.pth"])]

FLAGS = ["-g0", "-fno-plt", "-fvisibility=hidden", "-fno-strict-aliasing", "-Wno-sign-compare"]
# Two thirds of what is compiled is Cython's own. Its warnings and its start-up code take time.
FLAGS += ["-Wno-uninitialized", "-Wno-array-bounds", "-pipe"]
FLAGS += ['-DCYTHON_SMALL_CODE=__attribute__((cold,optimize("O0")))', "-Wno-attributes"]
FAST = ["-O2", "-falign-functions=64"]
# By a file's name: what compiles sooner, where that costs an event nothing that can be measured.
LEVELS = dict.fromkeys([
    "activities", "boards", "c_tools", "collections", "contexts", "cupti", "external_ids",
    "forks", "handlers", "handles", "libraries", "requests", "runtime_starts", "sampler",
    "service", "status", "subscribers", "tables", "termination", "threads",
], ("-Og",)) | dict.fromkeys([
    "additions", "annotations", "builds", "completions", "copies", "descriptions", "devices",
    "inventory", "layer", "objects", "operations", "private_python", "python_paths",
    "services", "maps",
], ("-O1",))  # fmt: skip
LINK_FLAGS = ["-fno-lto"]  # conda asks for it, but modules call each other through pointers
if SANITIZERS:
    LINK_FLAGS += [f"-fsanitize={SANITIZERS}"]
    FLAGS += ["-O1", "-g1", "-fno-omit-frame-pointer", "-fno-sanitize-recover=all"]
FLAGS += LINK_FLAGS
DIRECTIVES = {
    "language_level": 3,
    "auto_pickle": False,
    "binding": False,
    "cdivision": True,
    "emit_code_comments": False,
    "freethreading_compatible": True,
    # Printing the traceback of a SystemExit would end the process on the spot.
    "unraisable_tracebacks": False,
}


def translate() -> dict[Path, Path]:
    """Translate each module to C, and return where each one's C is.

    Cython takes a module's name from its folders, so it is given copies in those of the package.
    """
    from Cython.Build import cythonize

    root = STAGE.joinpath(*PACKAGE.split("."))
    copies = {path: root / path.relative_to(SOURCES) for path in SOURCES.rglob("*.p[xy][xd]")}
    for stale in set(STAGE.rglob("*.p[xy][xd]")) - set(copies.values()):
        stale.unlink()
    for source, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        for package in copy.relative_to(STAGE).parents[:-1]:
            (STAGE / package / "__init__.py").touch()
        if not copy.exists() or copy.read_bytes() != source.read_bytes():
            copy.write_bytes(source.read_bytes())
    modules = {source: copy for source, copy in copies.items() if source.suffix == ".pyx"}
    gc.set_threshold(1_000_000)  # the compiler makes little garbage, and collecting takes a sixth
    cythonize(
        list(map(str, modules.values())),
        include_path=[str(STAGE), str(INCLUDE)],
        compiler_directives=DIRECTIVES,
        nthreads=JOBS,
        quiet=True,
    )
    return {source: copy.with_suffix(".c") for source, copy in modules.items()}


class BuildLibraries(build_ext):
    """Compile file by file, on every core, and only what has changed."""

    def build_extensions(self) -> None:
        translated = translate()
        files = {
            each.name: [translated.get(Path(source), Path(source)) for source in each.sources]
            for each in self.extensions
        }
        every = [file for group in files.values() for file in group]
        every.sort(key=lambda file: (file in translated.values(), -file.stat().st_size))
        with ThreadPoolExecutor(JOBS) as pool:
            objects = dict(zip(every, pool.map(self.compile, every), strict=True))
        for each in self.extensions:
            self.compiler.link_shared_object(
                [objects[file] for file in files[each.name]],
                self.get_ext_fullpath(each.name),
                extra_postargs=[*LINK_FLAGS, *each.extra_link_args],
            )

    def get_ext_filename(self, fullname: str) -> str:
        if fullname.endswith(LINKED):
            return os.path.join(*fullname.split(".")) + ".so"
        return super().get_ext_filename(fullname)

    def compile(self, file: Path) -> str:
        output = OBJECTS / file.with_suffix(".o")
        changed = max(path.stat().st_mtime for path in (file, Path(__file__), *HEADERS))
        if not output.exists() or output.stat().st_mtime < changed:
            folders = [str(SOURCES), str(INCLUDE)]
            flags = [*LEVELS.get(file.stem, FAST), *FLAGS]
            self.compiler.compile([str(file)], str(OBJECTS), None, folders, extra_postargs=flags)
        return str(output)


class WithData(Distribution):
    has_data = Distribution.has_data_files  # which is the name that an editable install asks for


def extensions() -> list[Extension]:
    def extension(name: Path, sources: list[Path], *link_flags: str) -> Extension:
        dotted = ".".join([PACKAGE, *name.relative_to(SOURCES).with_suffix("").parts])
        return Extension(dotted, list(map(str, sources)), extra_link_args=list(link_flags))

    folders = sorted({path.parent for path in SOURCES.rglob("*.pyx")})
    embedding = sorted(EMBEDDING.glob("*.c"))
    # Each other C file is a library. A runtime may close one while we still use it.
    lone, lasting = sorted({*SOURCES.rglob("*.c")} - {*embedding}), ["-Wl,-z,nodelete", "-ldl"]
    return [
        *(extension(folder / "library", sorted(folder.glob("*.pyx"))) for folder in folders),
        *(extension(path, [path], *lasting) for path in lone),
        Extension(
            f"switchboard.lib.{LINKED}",
            list(map(str, embedding)),
            extra_link_args=[*lasting, "-pthread", f"-Wl,-soname,{LINKED}.so"],
        ),
    ]


if __name__ == "__main__":
    if sys.platform != "linux":
        sys.exit("switchboard runs on Linux only")
    setup(
        ext_modules=extensions(),
        cmdclass={"build_ext": BuildLibraries},
        data_files=DATA,
        distclass=WithData,
    )
