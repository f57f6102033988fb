import threading

import pytest
from shared_board import board, listen, tool  # noqa: F401
from support import in_threads, run_python, wait_until

import switchboard
from switchboard import Site
from switchboard.tools.trace import record

# ruff: noqa: F811

torch = pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def source():
    source = switchboard.default().attach("torch")
    source.reenable()
    yield source
    source.finalize()


def names(events):
    return [event.name for event in events if event.site is Site.ENTER]


def test_an_operator_is_an_inline_span_with_its_arguments_and_result(tool):
    x, seen = torch.ones(3), []
    tool.register(
        "torch.op", "aten.add_.Tensor", lambda e: seen.append((e, e.data.args[0].tolist()))
    )
    x.add_(x, alpha=2)
    (enter, before), (exit, after) = seen
    assert (before, after, enter.data.kwargs) == ([1] * 3, [3] * 3, {"alpha": 2})
    assert exit.result is x and exit.data.op is torch.ops.aten.add_.Tensor


def test_forward_and_backward_are_seen_and_compute_the_same(source, listen):
    def gradient():
        x = torch.arange(3.0, requires_grad=True)
        x.sigmoid().sum().backward()
        return x.grad.tolist()

    with source.suspended():
        expected = gradient()
    taken = listen("torch.op")
    assert gradient() == expected
    assert {"aten.sigmoid.default", "aten.sigmoid_backward.default"} <= set(names(taken()))


def test_a_failing_operator_raises_and_its_exit_has_the_error(listen):
    taken = listen("torch.op", "aten.mm.*", site=Site.EXIT)
    with pytest.raises(RuntimeError, match="shapes") as raised:
        torch.mm(torch.ones(2, 3), torch.ones(2, 3))
    assert [event.error for event in taken()] == [raised.value]


def test_an_operator_can_be_muted_before_it_is_first_seen(tool, listen):
    x = torch.ones(1)
    taken = listen("torch.op")
    tool.disable("torch.op", "aten.erfinv*")
    x.erfinv().erfc()
    assert names(taken()) == ["aten.erfc.default"]


def test_threads_that_start_later_are_covered_and_earlier_ones_can_ask(source, listen):
    x, taken = torch.ones(1), listen("torch.op")

    def as_if_earlier():
        source._mode.set_on_this_thread(False)
        x.sin()
        source.cover_this_thread()
        source.cover_this_thread()
        x.tan()

    in_threads(x.cos)
    in_threads(as_if_earlier)
    assert names(taken()) == ["aten.cos.default", "aten.tan.default"]


def test_finalize_takes_the_mode_off_and_any_thread_can_bring_it_back(source, listen):
    x, taken = torch.ones(1), listen("torch.op")
    source.finalize()
    assert torch._C._len_torch_dispatch_stack() == 0 and threading.getprofile() is None
    x.sin()
    in_threads(source.reenable)
    wait_until(torch._C._len_torch_dispatch_stack)
    x.cos()
    assert names(taken()) == ["aten.cos.default"]


def test_new_threads_work_after_a_reenable_inside_a_recording(source, listen, tmp_path):
    x, taken = torch.ones(1), listen("torch.op")
    with record(tmp_path / "run.json", sources=["torch"]):
        with source.suspended():
            pass
        in_threads(x.cos)
    assert names(taken()) == ["aten.cos.default"]


def test_it_comes_and_goes_under_another_mode(source, listen):
    from torch.utils.flop_counter import FlopCounterMode

    x, taken = torch.ones(2, 2), listen("torch.op", "aten.mm.*")
    with FlopCounterMode(display=False) as counter:
        with source.suspended():
            x @ x
        x @ x
    x @ x
    assert (counter.get_total_flops(), len(names(taken()))) == (32, 2)


def test_compiled_code_stays_compiled(listen):
    x, compiled, ran = torch.ones(3), [], []

    def backend(graph, inputs):
        compiled.append(graph)
        return lambda *arguments: ran.append(1) or graph(*arguments)

    taken = listen("torch.op")
    function = torch.compile(lambda x: x.sin() + 1, backend=backend, fullgraph=True)
    assert function(x).equal(function(x)) and (len(compiled), len(ran)) == (1, 2)
    assert names(taken()).count("aten.sin.default") == 2


def test_inductors_fused_kernels_run_in_place_of_the_operators(listen):
    x = torch.ones(8, requires_grad=True)
    function = torch.compile(lambda x: (x.sin() * 2).sum())
    function(x).backward()
    taken = listen("torch.op")
    function(x).backward()
    seen = names(taken())
    assert seen and not {"aten.sin.default", "aten.cos.default"} & set(seen)
    assert x.grad.allclose(4 * x.cos())


def test_a_higher_order_operator_is_one_span(listen):
    x, taken = torch.ones(1), listen("torch.op", "higher_order.*")
    assert torch.cond(x > 0, lambda x: x + 1, lambda x: x - 1, (x,)).item() == 2
    assert names(taken()) == ["higher_order.cond"]


def test_a_profiler_of_new_threads_still_works_and_the_exit_is_clean():
    done = run_python("""
        import threading, torch, switchboard
        calls = []
        threading.setprofile(lambda frame, event, argument: calls.append(frame.f_code.co_name))
        board = switchboard.default()
        board.attach("torch")
        board.register("torch.op", "aten.ones.*", lambda event: print(event.site))
        def work():
            torch.ones(1)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        assert {"run", "work"} <= set(calls)
    """)
    assert done.stdout.split() == ["Site.ENTER", "Site.EXIT"]


def test_without_pytorch_it_says_so():
    script = """
        import sys, switchboard
        sys.modules["torch"] = None
        switchboard.default().attach("torch")
    """
    assert "SourceError: PyTorch cannot be imported" in run_python(script, status=1).stderr
