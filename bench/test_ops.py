"""Operator calls, beside apache-tvm-ffi and torch.library."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
import tvm_ffi
from test_python_emit import timer
from tvm_ffi import libinfo

import switchboard
from switchboard.ops import Registry


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operators")
    includes = [f"-I{path}" for path in (switchboard.get_include(), *libinfo.include_paths())]
    for name in ("operators", "tvm_operators"):
        source = Path(__file__).parent / "native" / f"{name}.c"
        command = ["cc", "-O2", "-shared", "-fPIC", *includes, source, "-o", folder / f"{name}.so"]
        subprocess.run(command, check=True)
    return folder


@pytest.fixture
def pair(board, folder):
    """One of our C operators and one of the peer's, under the same GIL policy."""
    ops = Registry(board=board)
    ops.load_library(folder / "operators.so")
    module = tvm_ffi.load_module(str(folder / "tvm_operators.so"))

    def pair(name, peer_name, gil):
        peer = module.get_function(peer_name)
        peer.release_gil = gil == "released"
        return ops[f"bench::{name}"].for_key(gil), peer

    return pair


@pytest.mark.parametrize("gil", ["released", "kept"])
@pytest.mark.parametrize(
    ("path", "name", "peer_name", "call"),
    [
        ("C no-op", "nothing", "nothing", "op()"),
        ("C no-op with a schema", "checked", "nothing", "op()"),
        ("C operator on two ints", "add", "add", "op(1, 2)"),
    ],
    ids=["no-op", "schema", "ints"],
)
def test_c_operator(race, pair, gil, path, name, peer_name, call):
    ours, peer = pair(name, peer_name, gil)
    assert eval(call, {"op": ours}) == eval(call, {"op": peer})
    race(f"{path}, GIL {gil}", timer(call, op=ours), ("tvm-ffi", timer(call, op=peer)))


@pytest.mark.parametrize("library", [np, torch], ids=["numpy", "torch"])
def test_c_operator_on_a_tensor(race, pair, library):
    ours, peer = (
        timer("op(x)", 1000, op=op, x=library.ones(4)) for op in pair("take", "nothing", "released")
    )
    race(f"C operator on a {library.__name__} tensor", ours, ("tvm-ffi", peer))


@pytest.mark.parametrize("call", ["op(x)", "op(x, 3.0)", "op(x, factor=3.0)"])
def test_python_operator(race, board, call):
    """The peer takes its shortest way: a plain Library, and the overload already looked up."""

    def scale(x, factor=2.0):
        return x

    schema = "scale(Tensor x, float factor=2.0) -> Tensor"
    ops = Registry(board=board)
    ops.impl(f"bench::{schema}", scale, key="CPU")
    library = torch.library.Library("bench", "DEF")
    library.define(schema)
    library.impl("scale", scale, "CPU")
    x = torch.ones(4)
    peer = timer(call, 500, op=torch.ops.bench.scale.default, x=x)
    try:
        race(
            f"Python operator with a schema, {call}",
            timer(call, op=ops["bench::scale"], x=x),
            ("torch.library", peer),
        )
    finally:
        library._destroy()
