"""The watcher and the kernel tools on the stand-in, with NVIDIA's assembler and disassembler."""

import ctypes

import pytest
from support import check_cpp, same_offsets
from support.nvidia import includes

from switchboard.sources.cuda import _driver, _replay, _sampler


def test_the_watcher_names_a_kernel_that_overruns_inside_an_allocation(run):
    run("""
        scale = app.load(two)
        with Watcher() as watcher:
            watcher.watch(app.address + 512, length=256, name="x", dtype="f4")
            app.scale(scale, 0, 128), app.scale(scale, 0, 129), app.scale(scale, 190, 1)
            app.write(np.zeros(130, np.float32))
            with app.capturing() as stream:
                app.scale(scale, 0, 256, stream), watcher.check()
            app.driver.cuMemFree_v2(ctypes.c_uint64(app.address))
        assert [(c.culprit, c.launch, c.element, c.new) for c in watcher.changes] == [
            ("scale(float*, int)", 1, (0,), 2), ("scale(float*, int)", 2, (62,), 2),
            ("copy", None, (0,), 0), (None, None, None, None),
        ]
        assert watcher.changes[-1].kind == "freed"
    """)


@pytest.mark.slow_native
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
        # The stand-in's kernels run for as many microseconds as their factor.
        assert (wrong.device_ns, wrong.original_ns, wrong.profile.device_ns) == (3000, 2000, 3000)
    """)


def test_what_a_dump_cannot_hold_is_said(run):
    run("""
        early = app.load(two)
        with dump("dumps") as tool:
            app.scale(early, 0, 1)
            with app.capturing() as stream:
                app.scale(early, 0, 1, stream)
            app.write(np.array([0, 0, app.address + 8], np.uint64))
            app.scale(early, 0, 1)
        assert [path.name for path in tool.paths] == ["launch-0", "launch-2"]
        with pytest.raises(DumpError, match="has no code"):
            replay(tool.paths[0])
        assert replay(tool.paths[0], code=two).matches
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


@pytest.mark.slow_native
@pytest.mark.parametrize("version", [0, 21], ids=["13", "12.3"])
def test_samples_have_disassembly_stalls_and_lines_or_a_reason(run, version):
    script = """
        with Profiler() as profiler:
            scale = app.load(two)
            found = profiler.profile_until(lambda: app.scale(scale, 0, 1), 9, samples=150)
            app.counter("sampling_refusal").value = 35
            refused = profiler.profile_until(lambda: app.scale(scale, 0, 1), 9)
        top, other = found.instructions
        assert (top.address, top.hits, top.stalls) == (0x20, 180, {"long_scoreboard": 180})
        assert top.disassembly.split()[0].isupper() and top.line.endswith("scale.cu:7")
        assert (other.address, other.hits, found.reason) == (0x10, 20, None)
        assert (refused.status, refused.launches, refused.device_ns) == ("timed", 1, 2000)
        assert "not permitted" in refused.reason
    """
    run(script, version)


def test_dropped_samples_are_said_and_the_period_grows(run):
    run("""
        cupti["period_without_overflow"], cupti["period_without_drops"] = 9, 12
        with Profiler() as profiler:
            scale = app.load(two)
            launch = lambda: app.scale(scale, 0, 1)
            partial = profiler.profile_until(launch, 9, samples=100)
            whole = [profiler.profile(launch) for _ in range(2)]
            cupti["records_without_times"] = 1
            untimed = profiler.profile(launch)
        assert (partial.launches, partial.samples) == (2, 100)
        assert "dropped 25 samples" in partial.reason and cupti["period"] == 12
        assert [each.reason for each in whole] == [None, None]
        assert untimed.status == "stood_down" and "no times" in untimed.reason
    """)


def test_a_sampled_name_is_freed_once_when_no_record_can_have_it(run):
    run("""
        from switchboard.sources.cuda import _sampler
        freed = []
        _sampler._free = freed.append
        with profile():
            scale = app.load(two)
            app.scale(scale, 0, 1), app.scale(scale, 0, 1)
        assert freed == []
        for _ in range(2):
            with board.suspended():
                assert freed == [ctypes.c_void_p.in_dll(cupti.lib, "sampled_name").value]
    """)


def test_a_module_is_searched_for_once_until_one_is_unloaded(run):
    run("""
        from switchboard._native.sources.cuda import handlers
        search, searches = handlers.holding, []
        handlers.holding = lambda *what: searches.append(what) or search(*what)
        with replace({"scale": three}) as tool:
            for _ in range(2):
                scale, searches[:] = app.load(two), []
                assert app.scale(scale, 0, 1) == 0 and (first := len(searches))
                assert [app.scale(scale, 0, 1) for _ in range(4)] == [0] * 4
                assert len(searches) == first
                app.call("cuModuleUnload", app.module)
        assert tool.count == 10
    """)


def test_other_code_gets_the_shared_memory_and_the_cluster_of_the_launch(run):
    run("""
        Path("static.ptx").write_text(ptx(3, first=STATIC_SHARED))
        with dump("dumps"), replace({"scale": "static.ptx"}):
            scale = app.load(two)
            app.call("cuFuncSetAttribute", scale, 14, 1)  # NON_PORTABLE_CLUSTER_SIZE_ALLOWED
            assert app.scale(scale, 0, 1, shared=40 << 10) == app.scale_in_cluster(scale, 16) == 0
        assert app.read()[0] == 9
        assert all(replay(f"dumps/launch-{at}", code="static.ptx").matches for at in (0, 1))
    """)


def test_a_captured_launch_is_replaced_in_a_graph_that_ends_with_the_block(run):
    done = run("""
        with replace({"scale": three}, nth="1-2") as tool:
            scale, other = app.load(two), app.stream()
            with app.capturing() as stream:
                assert app.scale(scale, 0, 1, stream) == app.scale(scale, 1, 1, other) == 0
            app.call("cuGraphLaunch", app.graph, None), app.call("cuGraphLaunch", app.graph, None)
            app.call("cuGraphExecDestroy", app.graph), app.call("cuGraphDestroy", app.template)
            with app.capturing() as stream:  # this one has the original, and may stay
                app.scale(scale, 2, 1, stream)
        assert app.read()[:3].tolist() == [9, 3, 1] and tool.count == 2
    """)
    assert done.stderr == ""


def test_a_replacement_cannot_quietly_outlive_its_block_in_a_graph(run):
    run("""
        import pytest
        scale, refused = app.load(two), lambda: pytest.raises(KernelToolError, match="would go on")
        with refused(), replace({"scale": three}):
            with app.capturing() as stream:
                app.scale(scale, 0, 1, stream)
            app.call("cuGraphDestroy", app.template)  # as PyTorch does, once it is instantiated
        with app.capturing() as stream, refused(), replace({"scale": three}):
            app.scale(scale, 0, 1, stream)
    """)


def test_replays_of_a_graph_that_was_captured_before_the_tool_are_reported(run):
    done = run("""
        scale = app.load(two)
        with app.capturing() as stream:
            app.scale(scale, 0, 1, stream)
        with replace({"scale": three}):
            app.scale(scale, 0, 1)
            app.call("cuGraphLaunch", app.graph, None), app.call("cuGraphLaunch", app.graph, None)
        assert app.read()[0] == 12
    """)
    assert done.stderr.count("runs its original kernels") == 1


def test_a_kernel_on_another_devices_stream_is_handled_in_that_context(run):
    run("""
        other = Program(1)
        stream = other.stream()
        with app.current(), dump("dumps") as tool, replace({"scale": three}), profile() as timed:
            assert other.scale(app.kernel(ptx(2)), 0, 1, stream) == 0
        assert other.read()[0] == load(tool.paths[0], args={0: "f32"})[0].after[0] == 3
        assert (timed.profiles[0].device_ns, timed.profiles[0].samples) == (3000, 100)
    """)


def test_the_profiler_stands_down_when_another_holds_cupti(run):
    run("""
        assert cupti.subscribe_as("Nsight")
        scale = app.load(two)
        with Profiler() as profiler, profile() as tool:
            found = profiler.profile(lambda: app.scale(scale, 0, 1))
        assert found.status == "stood_down" and "Nsight holds it" in str(found)
        assert tool.profiles == [found] and app.read()[0] == 2
    """)


def test_bare_and_template_names_match(run):
    run("""
        from switchboard.tools.kernels import _selection, _tool
        symbol = b"_ZN2at12_GLOBAL__N_14fillILi4EEEvPFviE"
        space = "at::(anonymous namespace)::"
        for name, matches in {
            space + "fill": 1, space + "fill<4>": 1, "*::fill": 1, "_ZN2at*": 1,
            f"void {space}fill<4>(void (*)(int))": 1, "fill": 0, space + "fill<5>": 0,
        }.items():
            tool = _tool.KernelTool(_selection.Selection.of(name, None, None))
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
        "CUPTI_ERROR_": _sampler.Refusal,
        "CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_": _sampler.Attribute,
    }.items():
        lines += [f"static_assert({prefix}{k} == {v});" for k, v in constants.__members__.items()]
    structures = {
        "CUlaunchConfig": _replay.LaunchConfig,
        "CUlaunchAttribute": _driver.LaunchAttribute,
    }
    for name in ("StallReason", "PCData", "Data", "ConfigurationInfo"):
        structures[f"CUpti_PCSampling{name}"] = getattr(_sampler, name)
    for name, layout in structures.items():
        lines += same_offsets(name, layout)
        lines.append(f"static_assert(sizeof({name}) == {ctypes.sizeof(layout)});")
    lines.append(f"static_assert(CUPTI_STALL_REASON_STRING_SIZE == {_sampler._NAME_SIZE});")
    check_cpp(lines, *includes(major))
