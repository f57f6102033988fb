"""Two tools share one runtime: `make run` runs saxpy.py under a Python and a C handler."""

import contextlib
import ctypes
import io
import os
import runpy
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import switchboard
from switchboard import ALL, CHandler, Event, Site, Subscriber

HERE = Path(__file__).parent
board = switchboard.default()


def compile_counter() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/count.so"
        command = [*shlex.split(os.environ.get("CC", "cc")), "-shared", "-fPIC", "-O2"]
        command += [f"-I{switchboard.get_include()}", str(HERE / "count.c"), "-o", library]
        subprocess.run(command, check=True)
        return ctypes.CDLL(library)


def say(speaker: str, text: str) -> None:
    print(f"{speaker:>8} | {text}", file=sys.__stdout__)


def show(event: Event) -> None:
    """Queued: it runs on a delivery thread, from a copy of the payload."""
    if event.site is Site.ENTER:
        return
    data, details = event.data, ""
    if event.name == "launch":
        details = f" #{data.index} {data.kernel} grid={data.grid} block={data.block}"
    elif event.name in ("copy", "alloc", "free"):
        details = f" {data.bytes} bytes"
    say("Python", f"device.{event.name}{details}")


class Conductor(io.StringIO):
    """Follows the program's output, and has the tools sit out its steps 3 and 4."""

    def __init__(self, *tools: Subscriber) -> None:
        super().__init__()
        self.tools = tools

    def write(self, text: str) -> int:
        if text.strip():
            board.flush()
            say("program", text)
        if text.startswith("step 2"):
            for tool in self.tools:
                tool.finalize()  # the last one gives OpenCL back
            say("tools", "finalize()")
        elif text.startswith("step 4"):
            for tool in self.tools:
                tool.reenable()  # the first one takes it again
            say("tools", "reenable()")
        return len(text)


def main() -> None:
    source = board.attach("opencl")  # before the program's first OpenCL call
    functions = board.domain("opencl.runtime")
    counts = (ctypes.c_long * len(functions))()

    with board.subscriber("printer") as printer, board.subscriber("counter") as counter:
        printer.disable("device", "completed")
        printer.register("device", ALL, show)
        counter.register(functions, ALL, CHandler(compile_counter().count, user_data=counts))
        with contextlib.redirect_stdout(Conductor(printer, counter)):
            runpy.run_path(str(HERE / "saxpy.py"), run_name="__main__")

    say("C", f"{sum(counts)} calls to {source.status.version}, among them:")
    for function in functions:
        if counts[function.id] and function.name.startswith(("clEnqueue", "clCreateBuffer")):
            say("C", f"{counts[function.id]:3} {function.name}")


if __name__ == "__main__":
    try:
        main()
    except switchboard.SourceError as error:
        sys.exit(str(error))
