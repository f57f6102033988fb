"""With switchboard and setuptools installed: pip install --no-build-isolation THIS_FOLDER"""

from setuptools import Extension, setup

import switchboard

setup(
    name="cprofiler",
    version="1.0",
    install_requires=["callback-switchboard"],
    ext_modules=[Extension("cprofiler", ["cprofiler.c"], include_dirs=[switchboard.get_include()])],
)
