"""The payloads' types: that they are the layouts', that a checker knows them, and `list`."""

import inspect
import os
import re
import runpy
import subprocess
import sys
from ctypes import Structure
from importlib import import_module

import pytest
from support import ROOT
from support.cli import cli  # noqa: F401

from switchboard._base.device_domain import LAYOUTS
from switchboard.sources import payloads as device
from switchboard.sources.cuda import payloads as cuda
from switchboard.sources.cuda._tables import Tables
from switchboard.sources.nvtx import _source as nvtx_source
from switchboard.sources.nvtx import payloads as nvtx
from switchboard.sources.opencl import _layouts as opencl_layouts
from switchboard.sources.opencl import payloads as opencl
from switchboard.sources.torch import payloads as torch_payloads

# ruff: noqa: F811

GENERATOR = runpy.run_path(str(ROOT / "cython_ext/sources/generate_payloads.py"))


def described_layouts():
    """Yield each built-in layout with the type that its source gives for it."""
    for name, layout in LAYOUTS.items():
        yield layout, device.type_of("device", name)
    for name, layout in opencl_layouts.runtime_layouts().items():
        yield layout, opencl.type_of("opencl.runtime", name)
    yield opencl_layouts.Resource, opencl.type_of("opencl.resource", "queue_created")
    for version in 12, 13:
        for domain, rows in Tables(version).domains.items():
            for row in rows:
                yield row.layout, cuda.type_of(f"cuda.{domain}", row.name, version)
    yield nvtx_source.NvtxData, nvtx.type_of("nvtx", "range")
    yield nvtx_source.ThreadData, nvtx.type_of("nvtx.thread", "named")
    home = import_module("switchboard.sources.libtorch").declaration.source.partition(":")[0]
    for name, layout in vars(import_module(home)).items():
        if inspect.isclass(layout) and issubclass(layout, Structure) and layout is not Structure:
            yield layout, getattr(torch_payloads, name)


def test_every_type_has_the_fields_of_its_layout():
    pairs = list(described_layouts())
    assert len(pairs) > 2800 and torch_payloads.Operator in dict(pairs).values()
    for layout, payload in pairs:
        declared = [
            (name, re.sub(r"\w+\.(?=\w)", "", inspect.formatannotation(each)))
            for name, each in inspect.get_annotations(payload).items()
        ]
        expected = GENERATOR["annotations_of"](layout)
        assert [name for name, _ in declared] == list(expected), payload
        for name, shown in declared:  # a source may know that a string is never null
            assert expected[name] == shown or (expected[name], shown) == ("str | None", "str"), name


def test_the_generated_types_are_up_to_date():
    assert [path for path, text in GENERATOR["files"]().items() if path.read_text() != text] == []


TOOL = """
import switchboard
from switchboard import Event, Source
from switchboard.hooks.payloads import PluginCall
from switchboard.ops import Call
from switchboard.sources.cuda.payloads import cuLaunchKernelEx
from switchboard.sources.nvtx.payloads import Annotation
from switchboard.sources.opencl.payloads import clCreateBuffer
from switchboard.sources.payloads import Copy, Launch
from switchboard.sources.torch.payloads import Operator, OperatorCall

board = switchboard.default()


@board.on("device", "launch")
def launched(event: Event[Launch]) -> None:
    print(event.data.kernel.upper(), event.copy().data.grid[0] + 1, event.data._asdict())
    print(event.data.kernal)  # wrong


def others(
    copy: Event[Copy], cuda: Event[cuLaunchKernelEx], opencl: Event[clCreateBuffer],
    nvtx: Event[Annotation], libtorch: Event[Operator], torch: Event[OperatorCall],
    plugin: Event[PluginCall], op: Event[Call], source: Event[Source], untyped: Event,
) -> None:
    print(cuda.data.config and cuda.data.config.gridDimX, opencl.data.size, nvtx.data.message)
    print(libtorch.data.node, torch.data.args, plugin.data.hook, op.data.key, source.data.name)
    print(untyped.data.anything)
    print(copy.data.bytes + 1)  # wrong
    print(cuda.data.config and cuda.data.config.gridDimx)  # wrong
    print(opencl.data.sise)  # wrong
    print(nvtx.data.text)  # wrong
    print(libtorch.data.nodes)  # wrong
    print(torch.data.arguments)  # wrong
    print(plugin.data.plugins)  # wrong
    print(op.data.keys)  # wrong
    print(source.data.title)  # wrong


board.register("device", "launch", launched)
"""


@pytest.mark.slow
def test_mypy_finds_each_misspelt_field_and_nothing_else(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "tool.py").write_text(TOOL)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "tool.py"]
    # Following these would take most of the time, and no payload's type needs them.
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\n[mypy-numpy.*,torch.*,structlog.*,rich.*,cuda.*,pyopencl.*]\n"
        "follow_imports = skip\nfollow_imports_for_stubs = True\n"
    )
    environment = {**os.environ, "MYPYPATH": str(ROOT)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    found = {int(line) for line in re.findall(r"^tool.py:(\d+): error", done.stdout, re.M)}
    wrong = {at for at, line in enumerate(TOOL.split("\n"), 1) if line.endswith("# wrong")}
    assert found == wrong, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        ("device launch", "event.data is a switchboard.sources.payloads.Launch:"),
        ("device free", "bytes int | None Its size, or None if that is not known."),
        ("opencl.runtime clCreateBuffer", "errcode_ret int | None"),
        ("cuda.runtime cudaMemAdvise --cuda 12", "device int"),
        ("cuda.driver cuLaunchKernelEx", "config CUlaunchConfig | None"),
    ],
)
def test_list_shows_a_callbacks_fields(cli, arguments, line):
    lines = cli("list", *arguments.split()).out.splitlines()
    assert line in [" ".join(each.split()) for each in lines]
