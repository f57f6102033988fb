import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import in_threads, run_python, wait_until
from support.shared_board import board, listen, tool  # noqa: F401

import switchboard
from switchboard import ALL, Site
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


def modes():
    return torch._C._len_torch_dispatch_stack()


def test_the_mode_is_on_the_main_thread_only_while_someone_listens(source, tool):
    source.cover_this_thread()
    assert modes() == 0
    with tool.register("torch.op", "aten.never_seen", print):
        assert modes() == 1
    assert modes() == 0


def test_a_recording_leaves_no_mode(tmp_path):
    with record(tmp_path / "run.json", sources=["torch"]):
        assert modes() == 1
    assert modes() == 0


def test_a_thread_that_started_while_nobody_listened_is_covered(listen):
    with ThreadPoolExecutor(1) as pool:
        x = pool.submit(torch.ones, 1).result()
        taken = listen("torch.op")
        pool.submit(x.cos).result()
    assert names(taken()) == ["aten.cos.default"]


def test_a_thread_that_keeps_the_mode_computes_the_same_after_a_finalize(source):
    a = torch.randn(3, 2, dtype=torch.complex128)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(modes).result() == 1
        source.finalize()
        assert pool.submit(torch.linalg.pinv, a).result().equal(torch.linalg.pinv(a))


def test_another_thread_can_start_and_stop_the_main_ones_reports(tool):
    x, seen, kept = torch.ones(1), [], []

    def start():
        for _ in range(100):  # more than Python's queue of pending calls holds
            tool.register("torch.op", ALL, print).remove()
        kept.append(tool.register("torch.op", ALL, lambda e: seen.append(e.copy())))

    in_threads(start)
    x.cos()
    in_threads(kept[0].remove)
    assert (names(seen), modes()) == (["aten.cos.default"], 0)


def test_the_mode_comes_off_after_a_handler_that_runs_once(tool):
    x, seen = torch.ones(1), []
    tool.register(
        "torch.op", "aten.neg.*", lambda e: seen.append(e.name), site=Site.ENTER, once=True
    )
    assert x.neg().item() == -1
    wait_until(lambda: modes() == 0)
    assert seen == ["aten.neg.default"]


def in_inference_mode(action):
    with torch.inference_mode():
        action()


def in_backward(action):
    x = torch.ones(1, requires_grad=True)
    x.register_hook(lambda _: action() and None)
    torch.autograd.grad(x.sin().sum(), x)


def in_compiled_code(action):
    uncompiled = torch.compiler.disable(action)
    torch.compile(lambda x: (x.sin(), uncompiled()), backend="eager")(torch.ones(1))


def in_a_transform(action):
    torch.func.grad(lambda x: (action(), x.sum())[1])(torch.ones(1))


def in_a_kernel(action):
    with torch.library._scoped_library("inside", "FRAGMENT") as library:
        library.define("kernel(Tensor x) -> ()")
        library.impl("kernel", lambda x: action() and None, "CPU")
        torch.ops.inside.kernel(torch.ones(1))


@pytest.mark.parametrize(
    "inside", [in_inference_mode, in_backward, in_compiled_code, in_a_transform, in_a_kernel]
)
@pytest.mark.parametrize("call", [lambda action: action(), in_threads], ids=["here", "elsewhere"])
def test_a_change_outlasts_code_that_restores_the_threads_state(tool, inside, call):
    x, seen, kept = torch.ones(1), [], []

    def start():
        kept.append(tool.register("torch.op", "aten.tan.*", lambda e: seen.append(e.copy())))

    inside(lambda: call(start))
    x.tan()
    assert (names(seen), modes()) == (["aten.tan.default"], 1)
    inside(lambda: call(kept[0].remove))
    assert (torch.zeros(1).tan().item(), modes()) == (0, 0)


def test_listening_can_come_and_go_at_any_moment_of_a_training_loop(tool):
    model, x, stop = torch.nn.Linear(2, 2), torch.ones(2), threading.Event()
    seen = []

    def step():
        with torch.inference_mode():
            inferred = model(x).tolist()
        return inferred, torch.autograd.grad(model(x).square().sum(), model.bias)[0].tolist()

    def toggle():
        for _ in range(300):
            with tool.register("torch.op", ALL, lambda event: seen.append(None)):
                time.sleep(0.001)
            time.sleep(0.001)
        stop.set()

    expected, thread = step(), threading.Thread(target=toggle)
    thread.start()
    try:
        while not stop.is_set():
            assert step() == expected
    finally:
        thread.join()
    assert seen and (step(), modes()) == (expected, 0)


def test_a_signal_during_the_pending_call_reaches_the_program(source, tool, monkeypatch):
    def interrupted(on):
        monkeypatch.undo()
        signal.raise_signal(signal.SIGINT)

    def start():
        wait_until(lambda: started)
        tool.register("torch.op", ALL, print)

    started, thread = [], threading.Thread(target=start)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        monkeypatch.setattr(source._mode, "set_on_this_thread", interrupted)
        started.append(True)
        wait_until(lambda: False)
    thread.join()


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


def test_a_thread_has_let_go_of_the_mode_when_it_is_joined(source):
    """Or PyTorch would take the GIL for that afterwards, and abort if Python is exiting."""
    before = sys.getrefcount(source._mode)
    for _ in range(200):
        in_threads(int)
        after = sys.getrefcount(source._mode)
        assert after == before
