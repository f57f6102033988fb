"""The compiled side of the benchmarks."""

import ctypes
import subprocess
from functools import partial
from pathlib import Path

import switchboard

HERE = Path(__file__).parent
SOURCES = [
    HERE / "native/loops.cpp",
    HERE / "native/kineto.cpp",
    HERE / "native/bare_subscriber.c",
    HERE.parent / "tests/support/native/refuse_membarrier.c",
]


def build(folder):
    for source in SOURCES:
        compiler = ["c++", "-std=c++17"] if source.suffix == ".cpp" else ["cc"]
        flags = [
            "-O2",
            "-falign-loops=32",
            "-shared",
            "-fPIC",
            "-pthread",
            f"-I{switchboard.get_include()}",
        ]
        output = folder / f"{source.stem}.so"
        subprocess.run([*compiler, *flags, source, "-o", output], check=True)


class Natives:
    def __init__(self, folder):
        self.folder = folder
        self.loops = ctypes.CDLL(f"{folder}/loops.so")
        self._with_gil = ctypes.PyDLL(f"{folder}/loops.so")
        self._with_gil.load()
        self._with_gil.find.restype = ctypes.c_void_p
        kineto = ctypes.CDLL(f"{folder}/kineto.so")
        kineto.kineto_register(2, 211, self.loops.kineto_nothing)
        for _ in range(4):
            kineto.kineto_register(3, 1, self.loops.kineto_nothing)
        for _ in range(3):
            kineto.kineto_register(3, 2, self.loops.kineto_nothing)
        self.kineto_dispatch = kineto.kineto_dispatch

    def find(self, board, domain, name):
        found = self._with_gil.find(ctypes.py_object(board), domain.encode(), name.encode())
        assert found
        return ctypes.c_void_p(found)

    def loop(self, name, subject=None, *, threads=0, count=100_000):
        """A function that runs the loop once, without the GIL."""
        function = self.loops[name]
        function.restype = ctypes.c_double
        return partial(function, threads, ctypes.c_long(count), subject)

    def callback_with_c_handler(self, board, count=1):
        board.add_domain("bench", ["call"])
        for user_data in range(count):
            board.register("bench", "call", switchboard.CHandler(self.loops.nothing, user_data))
        return self.find(board, "bench", "call")

    def callback_of_three_tools(self, board):
        """One of them wants only exits."""
        board.add_domain("bench", ["call"])
        self._tools = [board.subscriber(name) for name in ("first", "second", "third")]
        for tool, site in zip(self._tools, (None, switchboard.Site.EXIT, None), strict=True):
            tool.register("bench", "call", switchboard.CHandler(self.loops.nothing), site=site)
        return self.find(board, "bench", "call")
