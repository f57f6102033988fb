"""With switchboard and setuptools installed: pip install --no-build-isolation THIS_FOLDER"""

from glob import glob

from setuptools import Extension, setup

import switchboard

# Debian keeps omp-tools.h among clang's own headers, which must not hide those of gcc.
clang_headers = [f"-idirafter{each}" for each in glob("/usr/lib/llvm-*/lib/clang/*/include")]

tool = Extension(
    "switchboard_openmp.tool",  # a plain library, for the runtime and ctypes to load
    ["tool.c"],
    include_dirs=[switchboard.get_include()],
    extra_compile_args=clang_headers,
    libraries=["dl"],
)
setup(packages=["switchboard_openmp"], ext_modules=[tool])
