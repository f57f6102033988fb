"""Each scenario of `libtorch` has a process, since that attaches to the default board."""

import subprocess
import textwrap
from pathlib import Path

import pytest
from support import check_cpp, run_python, same_offsets

torch = pytest.importorskip("torch")

PRELUDE = """
import collections, ctypes, sys, threading, torch, switchboard
board = switchboard.default()
def listen(domain, callback="*"):
    seen = []
    board.register(domain, callback, seen.append, site=switchboard.Site.ENTER)
    def taken():
        assert board.flush()
        events, seen[:] = seen[:], []
        return events
    return taken
model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.ReLU(), torch.nn.Linear(4, 1))
def step():
    model.zero_grad()
    with torch.profiler.record_function("step"):
        model(torch.ones(2, 4)).sum().backward()
def profiled():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        step()
    events = profile.profiler.kineto_results.events()
    return collections.Counter(event.name() for event in events)
"""


def run(script, *arguments):
    return run_python(PRELUDE + textwrap.dedent(script), *arguments)


@pytest.mark.slow_native
@pytest.mark.unemulated("aborts when the child of a threaded process starts a thread")
def test_it_keeps_the_rules_of_a_source_and_leaves_torch_profiler_as_it_was():
    run("""
        from switchboard.testing import check_source
        alone = profiled()
        check_source("libtorch", lambda: torch.ones(2).add(1), "libtorch.op")
        assert profiled() == alone
    """)


@pytest.mark.slow_native
def test_it_hears_what_torch_profiler_does():
    run("""
        alone = profiled()
        board.attach("libtorch")
        operators, ranges = listen("libtorch.op"), listen("libtorch.range")
        assert profiled() == alone
        heard = operators()
        names = [event.name for event in heard] + [event.data.message for event in ranges()]
        assert collections.Counter(names) == alone
        forward = {e.data.node: e.name for e in heard if not e.data.backward}
        backward = {e.name: forward[e.data.node] for e in heard if e.data.backward and e.data.node}
        assert backward["AddmmBackward0"] == "aten::addmm", backward
    """)


@pytest.mark.slow_native
def test_threads_that_were_running_are_heard_by_c_handlers_too(native):
    run(
        """
        from support import Native
        go, count = threading.Event(), ctypes.c_long()
        thread = threading.Thread(target=lambda: (go.wait(), torch.ones(2).neg()))
        thread.start()
        board.attach("libtorch")
        taken = listen("libtorch.op", "aten::neg")
        board.register("libtorch.op", "aten::neg", Native(sys.argv[1]).counting(count))
        go.set(), thread.join()
        assert [event.thread for event in taken()] == [thread.native_id] and count.value == 2
        """,
        native.path,
    )


@pytest.mark.slow_native
def test_errors_pass_and_their_spans_end_and_listening_leaves_nothing_behind():
    run("""
        def failures():
            for fail in (lambda: model(torch.ones(3)), lambda: torch.empty(2**50)):
                try:
                    fail()
                except RuntimeError as error:
                    yield type(error), str(error)
        expected, call, seen = list(failures()), torch.nn.Module.__call__, []
        board.attach("libtorch")
        with board.subscriber("tool") as tool:
            for domain in ("op", "module", "memory", "inputs"):
                tool.register(f"libtorch.{domain}", "*", seen.append)
            assert list(failures()) == expected and len(expected) == 2
            kept = torch.ones(100)
        sites = collections.Counter(event.site.name for event in seen)
        assert sites["ENTER"] == sites["EXIT"] > 2
        assert torch.nn.Module.__call__ is call
        del kept
    """)


@pytest.mark.slow_native
def test_shapes_of_every_kind_of_tensor():
    run("""
        x = torch.ones(2, 3)
        cases = [
            (lambda: x.neg(), "float32[2,3]"),
            (lambda: torch.cat([x, x]), "[float32[2,3], float32[2,3]]"),
            (torch.ones([1] * 7, dtype=torch.int8).neg, "int8[1,1,1,1,1,1,1]"),
            (torch.ones((), dtype=torch.bfloat16, device="meta").neg, "bfloat16[]"),
            (x.to_sparse().neg, "float32[2,3]"),
            (torch.nested.nested_tensor([x, x[:1]]).neg, "float32[?]"),
        ]
        board.attach("libtorch")
        seen = []
        board.register("libtorch.inputs", "*", lambda event: seen.append(event.data.shapes))
        for call, shapes in cases:
            call(), board.flush()
            assert seen[0] == shapes, seen
            seen.clear()
        torch.cat([x] * 5000), board.flush()
        assert seen[0].endswith(" ...") and len(seen[0]) < 2000
    """)


@pytest.mark.slow_native
@pytest.mark.unsanitized
def test_compiled_code_stays_compiled():
    run("""
        from torch._dynamo.testing import CompileCounter
        board.attach("libtorch")
        operators, modules = listen("libtorch.op"), listen("libtorch.module")
        counter, x = CompileCounter(), torch.ones(2, 4)
        compiled = torch.compile(model, backend=counter, fullgraph=True)
        assert all(torch.equal(compiled(x), model(x)) for _ in range(3))
        assert counter.frame_count == 1 and counter.op_count == 3
        operators(), compiled(x)
        assert [event.name for event in operators()].count("aten::addmm") == 2 and modules()
    """)


@pytest.mark.slow_native
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("torch.__version__ = '2.5.1'", "whose layout it does not know"),
        ("torch.__version__ = '3.0.0'", "whose layout it does not know"),
        ("torch._C._GLIBCXX_USE_CXX11_ABI ^= True", "is not built as that release is"),
    ],
)
def test_it_refuses_a_layout_that_it_does_not_know(change, cause):
    said = run(f"""
        {change}
        try:
            board.attach("libtorch")
        except switchboard.SourceError as error:
            print(error)
        step()
    """).stdout
    assert cause in said and "2.6 to 2.16" in said


@pytest.mark.slow
@pytest.mark.unsanitized
def test_the_layout_is_that_of_the_installed_headers(tmp_path, emulator):
    from switchboard.sources.torch._abi import layout_of

    include = Path(torch.__file__).parent / "include"
    flags = "-std=c++20 -w -DNDEBUG -fno-access-control -ffunction-sections -Wl,--gc-sections"
    command = ["c++", *flags.split(), "-Wl,--unresolved-symbols=ignore-all", f"-I{include}"]
    command += [f"-D_GLIBCXX_USE_CXX11_ABI={int(torch._C._GLIBCXX_USE_CXX11_ABI)}"]
    source = Path(__file__).with_name("print_layout.cpp")
    subprocess.run([*command, source, "-o", tmp_path / "layout"], check=True)
    printed = subprocess.check_output([*emulator, tmp_path / "layout"]).split()
    assert list(map(int, printed)) == [*layout_of(torch)[:-1], 2, 4, 2, 3]


def test_the_header_has_the_payloads():
    from switchboard.sources.torch import _libtorch as ours

    payloads = {"op": ours.Operator, "range": ours.Range, "inputs": ours.Inputs}
    payloads |= {"module": ours.Module, "memory": ours.Memory}
    lines = ["#include <stddef.h>", "#include <switchboard_libtorch.h>"]
    for name, layout in payloads.items():
        lines += same_offsets(f"sb_libtorch_{name}_data", layout)
    check_cpp(lines)
