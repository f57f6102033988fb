"""The watcher and the kernel tools on a stand-in driver, with NVIDIA's assembler and disassembler.

Each scenario has a process, since the other tests have attached a stand-in without a driver.
"""

import ctypes
import textwrap

import pytest
from cuda_support import assemble
from nvidia_support import WHEELS, includes
from support import check_cpp, compile_library, run_python, same_offsets

from switchboard.sources.cuda import _driver, _replay, _sampling

PRELUDE = """
import ctypes, os, sys, numpy as np, pytest
from pathlib import Path
ctypes.CDLL(sys.argv[1] + "/libcupti.so.13")
from cuda_support import Program, ptx
from switchboard.tools.kernels import *
from switchboard.tools.watch import Watcher
two, three = (f"{sys.argv[1]}/times{factor}.cubin" for factor in (2, 3))
os.chdir(sys.argv[2])
app = Program()
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    flags = *includes(13), "-Wl,-soname,libcuda.so.1"
    compile_library("cuda_driver.c", folder / "libcupti.so.13", *flags)
    for factor in (2, 3):
        assemble(WHEELS / "cuda_nvcc/bin/ptxas", folder, factor)
    return folder


@pytest.fixture
def run(built, tmp_path):
    return lambda script: run_python(PRELUDE + textwrap.dedent(script), built, tmp_path)


def test_the_watcher_names_a_kernel_that_overruns_inside_an_allocation(run):
    run("""
        scale = app.load(two)
        with Watcher() as watcher:
            watcher.watch(app.address + 512, length=256, name="x", dtype="f4")
            app.scale(scale, 0, 128), app.scale(scale, 0, 129), app.scale(scale, 190, 1)
            app.write(np.zeros(130, np.float32))
            stream = ctypes.c_void_p(7)
            app.driver.cuStreamBeginCapture_v2(stream, 0)
            app.scale(scale, 0, 256, stream), watcher.check()
            app.driver.cuStreamEndCapture(stream, None)
            app.driver.cuMemFree_v2(ctypes.c_uint64(app.address))
        assert [(c.culprit, c.launch, c.element, c.new) for c in watcher.changes] == [
            ("scale(float*, int)", 1, (0,), 2), ("scale(float*, int)", 2, (62,), 2),
            ("copy", None, (0,), 0), (None, None, None, None),
        ]
        assert watcher.changes[-1].kind == "freed" and not app.counter("illegal_waits")
    """)


def test_a_dump_has_the_right_one_of_two_modules_and_replays_in_a_fresh_process(run):
    run("""
        with dump("dumps", kernel="scale", args={0: "f32[4,4]", 1: "i32"}) as tool:
            kernels = app.load(two), app.load(three)
            app.scale(kernels[0], 8, 16, packed=True), app.scale(kernels[1], 8, 16)
        assert [(path / "code.bin").read_bytes() for path in tool.paths] == [
            Path(two).read_bytes(), Path(three).read_bytes()
        ]
        found = load(tool.paths[1])
        assert (found[0].offset, found[1].value, found.grid) == (32, 16, (8, 1, 1))
        assert (found[0].before == 2).all() and (found[0].after == np.full((4, 4), 6)).all()
        assert np.load(tool.paths[1] / "memory-0.after.npy").shape == (1024,)
    """)
    run("""
        assert replay("dumps/launch-0").matches and replay("dumps/launch-0", code=two).matches
        wrong = replay("dumps/launch-0", code=three, profile=True)
        assert wrong.mismatches[0].startswith("argument 0: 16 of 16 elements differ, first [0, 0]")
        assert wrong.profile.instructions[0].disassembly and not app.counter("loaded_modules")
    """)


def test_what_a_dump_cannot_hold_is_said(run):
    run("""
        early, stream = app.load(two), ctypes.c_void_p(7)
        with dump("dumps") as tool:
            app.scale(early, 0, 1)
            app.driver.cuStreamBeginCapture_v2(stream, 0)
            app.scale(early, 0, 1, stream)
            app.driver.cuStreamEndCapture(stream, None)
            app.write(np.array([0, 0, app.address + 8], np.uint64))
            app.scale(early, 0, 1)
        assert [path.name for path in tool.paths] == ["launch-0", "launch-2"]
        with pytest.raises(DumpError, match="has no code"):
            replay(tool.paths[0])
        assert replay(tool.paths[0], code=two).matches and not app.counter("illegal_waits")
        with pytest.raises(DumpError, match="holds a pointer, at its byte 16"):
            replay(tool.paths[1], code=two)
    """)


def test_replacing_by_any_form_of_the_name(run):
    run("""
        Path("five.ptx").write_text(ptx(5), encoding="utf-8-sig")
        for name in ("scale", "_Z5scale*", "scale(float*, int)"):
            app.write(np.ones(1, np.float32))
            with replace({name: "five.ptx"}, nth="2-3"):
                scale = app.load(two)
                assert [app.scale(scale, 0, 1) for _ in range(4)] == [0] * 4
                assert app.counter("loaded_modules").value == 2
                app.driver.cuModuleUnload(app.module)
            assert app.read()[0] == 100 and not app.counter("loaded_modules")

        for text, cause in [
            ("oops", "ptxas fatal"),
            (ptx(5, "_Z5scalePdi"), "has no kernel '_Z5scalePfi'; a C.. name changes"),
            (ptx(5, more=", .param .u32 third"), "it has 3, and the original 2"),
        ]:
            Path("bad.ptx").write_text(text)
            with pytest.raises(KernelToolError, match=cause), replace({"scale": "bad.ptx"}):
                status = app.scale(app.load(two), 0, 1)
            assert status and app.read()[0] == 100
    """)


def test_a_driver_that_would_run_the_original_is_found_out(run):
    run("""
        app.counter("ignores_edits").value = 1
        with pytest.raises(KernelToolError, match="the original runs"), replace({"scale": three}):
            app.scale(app.load(two), 0, 1)
    """)


def test_samples_have_disassembly_stalls_and_lines_or_a_reason(run):
    run("""
        with Profiler() as profiler:
            scale = app.load(two)
            found = profiler.profile_until(lambda: app.scale(scale, 0, 1), 9, samples=150)
            app.counter("sampling_refusal").value = 35
            refused = profiler.profile_until(lambda: app.scale(scale, 0, 1), 9)
        top, other = found.instructions
        assert (top.address, top.hits, top.stalls) == (0x20, 180, {"long_scoreboard": 180})
        assert top.disassembly.split()[0].isupper() and top.line.endswith("scale.cu:7")
        assert (refused.status, refused.launches) == ("timed", 1) and refused.device_ns > 0
        assert "not permitted" in refused.reason
    """)


def test_the_profiler_stands_down_when_another_holds_cupti(run):
    run("""
        from nvidia_support import StandIn
        assert StandIn(sys.argv[1] + "/libcupti.so.13").subscribe_as("Nsight")
        scale = app.load(two)
        with Profiler() as profiler, profile() as tool:
            found = profiler.profile(lambda: app.scale(scale, 0, 1))
        assert found.status == "stood_down" and "Nsight holds it" in str(found)
        assert tool.profiles == [found] and app.read()[0] == 2
    """)


def test_bare_and_template_names_match(run):
    run("""
        from nvidia_support import StandIn
        from switchboard.tools.kernels import _matching, _tool
        cupti = StandIn(sys.argv[1] + "/libcupti.so.13")
        symbol = b"_ZN2at12_GLOBAL__N_14fillILi4EEEvPFviE"
        space = "at::(anonymous namespace)::"
        for name, matches in {
            space + "fill": 1, space + "fill<4>": 1, "*::fill": 1, "_ZN2at*": 1,
            f"void {space}fill<4>(void (*)(int))": 1, "fill": 0, space + "fill<5>": 0,
        }.items():
            tool = _tool.Tool(_matching.Selection.of(name, None, None))
            tool._name, tool._begin = "note", lambda match: None
            with pytest.raises(KernelToolError) as caught, tool:
                for site in (0, 1):
                    cupti.lib.replay(1, 307, site, b"cuLaunchKernel", 1, symbol, bytes(80), 0)
            assert isinstance(caught.value, NoMatchError) != matches, name
    """)


@pytest.mark.parametrize("major", [12, 13])
def test_our_declarations_against_the_headers(major):
    lines = [
        "#include <cupti.h>",
        "#include <cupti_pcsampling.h>",
        "#include <string_view>",
        "template <class... A> constexpr bool takes(CUresult (*)(A...), std::string_view widths) {",
        "    char found[] = {(sizeof(A) == 8 ? 'w' : sizeof(A) == 4 ? 'h' : '?')..., 0};",
        "    return widths == found;",
        "}",
    ]
    lines += [f'static_assert(takes({f}, "{w}"));' for f, w in _driver.FUNCTIONS.items()]
    for prefix, constants in {
        "CU_": _driver.CU,
        "CUDA_ERROR_": _driver.Status,
        "CUPTI_ERROR_": _sampling.Refusal,
        "CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_": _sampling.Attribute,
    }.items():
        lines += [f"static_assert({prefix}{k} == {v});" for k, v in constants.__members__.items()]
    structures = {
        "CUlaunchConfig": _replay.LaunchConfig,
        "CUlaunchAttribute": _driver.LaunchAttribute,
    }
    for name in ("StallReason", "PCData", "Data", "ConfigurationInfo"):
        structures[f"CUpti_PCSampling{name}"] = getattr(_sampling, name)
    for name, layout in structures.items():
        lines += same_offsets(name, layout)
        lines.append(f"static_assert(sizeof({name}) == {ctypes.sizeof(layout)});")
    lines.append(f"static_assert(CUPTI_STALL_REASON_STRING_SIZE == {_sampling._NAME_SIZE});")
    check_cpp(lines, *includes(major))
