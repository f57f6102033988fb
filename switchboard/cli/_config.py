"""Print what a C or C++ build needs to embed switchboard."""

import argparse
import os
import shlex

from .. import get_include
from .._base.errors import ArgumentValueError
from .._run.native_programs import LIBRARY_FOLDER


def declare(parser: argparse.ArgumentParser) -> None:
    def add(flag: str, text: str, help: str) -> None:
        parser.add_argument(flag, dest="texts", action="append_const", const=text, help=help)

    libraries = [f"-L{LIBRARY_FOLDER}", f"-Wl,-rpath,{LIBRARY_FOLDER}", "-lswitchboard"]
    add("--cflags", shlex.quote(f"-I{get_include()}"), "the compiler's flags")
    add("--libs", shlex.join(libraries), "the linker's flags, for sb_start")
    add("--cmake-dir", os.path.join(LIBRARY_FOLDER, "cmake"), "the folder for switchboard_DIR")
    add(
        "--pkgconfig-dir",
        os.path.join(LIBRARY_FOLDER, "pkgconfig"),
        "the folder for PKG_CONFIG_PATH",
    )


def run(options: argparse.Namespace) -> int:
    if not options.texts:
        raise ArgumentValueError("give --cflags, --libs, --cmake-dir or --pkgconfig-dir")
    print(*options.texts)
    return 0
