import gc
import signal
import threading
import time
import weakref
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


def test_a_failing_operator_raises_and_its_exit_has_an_error(listen):
    taken = listen("torch.op", "aten.mm.*", site=Site.EXIT)
    with pytest.raises(RuntimeError, match="shapes"):
        torch.mm(torch.ones(2, 3), torch.ones(2, 3))
    torch.mm(torch.ones(2, 2), torch.ones(2, 2))
    failed, passed = taken()
    assert "aten.mm.default failed" in str(failed.error) and passed.error is None


def test_operators_and_arguments_are_those_that_a_dispatch_mode_is_given(listen):
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils._pytree import tree_map_only

    model = torch.nn.Sequential(torch.nn.Conv1d(2, 2, 1), torch.nn.GELU(), torch.nn.LayerNorm(3))
    x, expected = torch.ones(1, 2, 3), []

    def program():
        with torch.autocast("cpu"):
            y = model(x)[0] @ x[0].T
        z = torch.cat([y + 1, y * 2.5]).sum(0, keepdim=True, dtype=torch.float64)
        torch.autograd.grad(z.sum(), model[0].bias)
        torch.full_like(x, 2, memory_format=torch.contiguous_format, device="cpu")[x > 0]
        torch.div(x, 2, rounding_mode="floor", out=torch.ones(1, 2, 3)).max(1)

    def described(op, args, kwargs, result):
        values = list(args), kwargs, result
        return str(op), tree_map_only(torch.Tensor, lambda t: (t.dtype, t.shape), values)

    class Mode(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            result = op(*args, **kwargs)
            expected.append(described(op, args, kwargs, result))
            return result

    with Mode():
        program()
    taken = listen("torch.op", site=Site.EXIT)
    program()
    heard = [described(e.data.op, e.data.args, e.data.kwargs, e.result) for e in taken()]
    # Under a mode, autograd also detaches each tensor that it saves.
    heard, expected = ([e for e in each if "detach" not in e[0]] for each in (heard, expected))
    assert heard == expected and len(heard) > 25


def test_a_tensor_gets_a_python_object_only_when_a_handler_asks(tool):
    def count_tensors():
        return sum(type(each) is torch.Tensor for each in gc.get_objects())

    x, counts = torch.ones(2, 2), []

    def at_exit(event):
        before = count_tensors()
        result = event.result
        counts.append((before, count_tensors(), result is event.result))

    while gc.collect():  # What a finalizer lets go of takes another pass.
        pass
    start = count_tensors()
    tool.register("torch.op", "aten.neg.*", at_exit, site=Site.EXIT)
    x.neg()
    assert counts == [(start, start + 1, True)]


def test_an_events_tensors_are_freed_with_it(tool):
    kept = []
    tool.register("torch.op", "aten.cat.*", lambda event: kept.append(event.copy()))
    x = torch.ones(2)
    alive = weakref.ref(x), weakref.ref(torch.cat([x, x]))
    del x
    assert kept[0].data.args[0][1].tolist() == [1, 1]
    kept.clear()
    assert [each() for each in alive] == [None, None]


def test_an_operator_can_be_muted_before_it_is_first_seen(tool, listen):
    x = torch.ones(1)
    taken = listen("torch.op")
    tool.disable("torch.op", "aten.erfinv*")
    x.erfinv().erfc()
    assert names(taken()) == ["aten.erfc.default"]


def test_every_thread_is_covered_whenever_it_started(source, listen):
    with ThreadPoolExecutor(1) as pool:
        with source.suspended():
            x = pool.submit(torch.ones, 1).result()
        taken = listen("torch.op")
        pool.submit(x.sin).result()
        in_threads(x.cos)
    assert names(taken()) == ["aten.sin.default", "aten.cos.default"]


def test_nothing_of_pytorchs_is_changed(listen):
    taken = listen("torch.op")
    torch.ones(1)
    assert taken() and torch._C._len_torch_dispatch_stack() == 0
    assert "__new__" not in vars(torch.Tensor) and threading.getprofile() is None


@pytest.mark.slow_native
def test_what_a_kernels_helper_threads_call_is_part_of_its_operator():
    done = run_python("""
        import torch, switchboard
        torch.set_num_threads(2)
        x, weight = torch.ones(64, 2, 9, 9).double(), torch.ones(2, 2, 3, 3).double()
        square = x[:, 0].contiguous()
        board = switchboard.default()
        board.attach("torch")
        board.register("torch.op", "*", lambda e: print(e.name), site=switchboard.Site.EXIT)
        torch.nn.functional.conv_transpose2d(x, weight), torch.bmm(square, square)
    """)
    assert done.stdout.split() == ["aten.convolution.default", "aten.bmm.default"]


def test_another_thread_can_start_and_stop_the_main_ones_reports(tool):
    x, seen, kept = torch.ones(1), [], []

    def start():
        kept.append(tool.register("torch.op", ALL, lambda e: seen.append(e.copy())))

    in_threads(start)
    x.cos()
    in_threads(kept[0].remove)
    x.sin()
    assert names(seen) == ["aten.cos.default"]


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
    inside(lambda: call(kept[0].remove))
    x.tan()
    assert names(seen) == ["aten.tan.default"]


def test_listening_can_come_and_go_at_any_moment_of_a_training_loop(tool):
    model, x, stop = torch.nn.Linear(2, 2), torch.ones(2), threading.Event()
    seen = []

    def step():
        with torch.inference_mode():
            inferred = model(x).tolist()
        return inferred, torch.autograd.grad(model(x).square().sum(), model.bias)[0].tolist()

    def toggle():
        try:
            for turn in range(300):
                with tool.register("torch.op", ALL, lambda event: seen.append(None)):
                    time.sleep(0.001)
                    if turn == 0:
                        wait_until(lambda: seen)
                time.sleep(0.001)
        finally:
            stop.set()

    expected, thread = step(), threading.Thread(target=toggle)
    thread.start()
    try:
        while not stop.is_set():
            assert step() == expected
    finally:
        thread.join()
    assert seen and step() == expected


def test_a_signal_during_a_handler_reaches_the_program(tool):
    x = torch.ones(1)
    tool.register("torch.op", "aten.neg.*", lambda _: signal.raise_signal(signal.SIGINT), once=True)
    with pytest.raises(KeyboardInterrupt):
        x.neg()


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


@pytest.mark.slow_native
def test_inductors_fused_kernels_run_in_place_of_the_operators(listen):
    x = torch.ones(8, requires_grad=True)
    function = torch.compile(lambda x: (x.sin() * 2).sum())
    function(x).backward()
    taken = listen("torch.op")
    function(x).backward()
    seen = names(taken())
    assert seen and not {"aten.sin.default", "aten.cos.default"} & set(seen)
    assert x.grad.allclose(4 * x.cos())


def test_a_higher_order_operator_is_the_operators_that_it_runs(listen):
    x, taken = torch.ones(1), listen("torch.op", ["aten.sin.*", "aten.cos.*"])
    assert torch.cond(x > 0, lambda x: x.sin(), lambda x: x.cos(), (x,)).item() > 0.8
    assert names(taken()) == ["aten.sin.default"]


def test_a_subclass_and_a_transform_are_seen_as_the_operators_on_plain_tensors(listen):
    from torch.testing._internal.two_tensor import TwoTensor

    x, taken = torch.ones(2, 3), listen("torch.op", "aten.sin.*", site=Site.ENTER)
    TwoTensor(x, x.clone()).sin(), torch.vmap(torch.sin)(x)
    seen = [event.data.args[0] for event in taken()]
    assert [(type(each), each.shape) for each in seen] == [(torch.Tensor, (2, 3))] * 3


@pytest.mark.slow_native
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
