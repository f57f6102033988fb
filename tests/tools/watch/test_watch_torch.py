"""The watcher finds bugs that are planted in PyTorch programs."""

import inspect
import json
import threading
import warnings

import numpy as np
import pytest
from support import in_threads

from switchboard import ArgumentTypeError, ArgumentValueError
from switchboard.tools.watch import ChangeError, Watcher

torch = pytest.importorskip("torch")


def is_here(location, lines_up):
    return location.endswith(f"test_watch_torch.py:{inspect.stack()[1].lineno - lines_up}")


@pytest.fixture(scope="module")
def overrunning_fill(fill):
    @torch.library.custom_op("bugs::fill", mutates_args=["x"])
    def operator(x: torch.Tensor, value: float) -> None:
        fill(x.data_ptr(), x.numel(), value)

    return operator


def test_an_in_place_operator_on_an_alias(watcher):
    model = torch.nn.Linear(8, 8)
    alias = model.weight.detach().view(-1)[32:34]
    old = alias[0].item()
    watcher.watch(model.weight, name="fc.weight")
    model(torch.ones(8)).sum().backward()
    alias.add_(torch.ones(2))
    (change,) = watcher.changes
    assert is_here(change.location, 2)
    assert (change.name, change.culprit, change.overrun) == ("fc.weight", "aten.add_.Tensor", False)
    assert (change.element, change.offset // 4, change.count) == ((4, 0), 32, 2)
    assert (change.old, change.new) == (old, alias[0].item())


def test_a_c_operator_that_overruns_its_neighbour(watcher, overrunning_fill):
    own, neighbour = torch.zeros(2, 16)
    watcher.watch(own, name="own", when="overrun")
    watcher.watch(neighbour, name="neighbour", when="overrun")
    neighbour.add_(1)
    overrunning_fill(own, 5.0)
    (change,) = watcher.changes
    assert (change.name, change.culprit, change.overrun) == ("neighbour", "bugs.fill.default", True)
    assert (change.element, change.old, change.new, change.count) == ((0,), 1, 5, 1)
    assert str(change).startswith("neighbour was overrun by bugs.fill.default at ")


def test_writing_outside_an_argument_is_an_overrun_though_they_interleave(
    watcher, overrunning_fill
):
    matrix = torch.zeros(4, 8)
    watcher.watch(matrix, name="matrix")
    watcher.watch(matrix[:, 1], name="column")
    matrix[:, 0].fill_(1)
    overrunning_fill(matrix[:, 0], 2.0)  # which takes no notice of strides
    assert [(change.name, change.overrun) for change in watcher.changes] == [
        ("matrix", False), ("matrix", True), ("column", True),
    ]  # fmt: skip


class Wrapper(torch.Tensor):
    """This subclass does not say which tensors it is made of."""

    def __new__(cls, inner):
        wrapper = torch.Tensor._make_wrapper_subclass(cls, inner.shape)
        wrapper.inner = inner
        return wrapper

    @classmethod
    def __torch_dispatch__(cls, op, types, args, kwargs=None):
        op(args[0].inner, *args[1:])
        return args[0]


@pytest.mark.filterwarnings("ignore::UserWarning")  # PyTorch calls these layouts beta
@pytest.mark.parametrize(("make", "part"), [
    (lambda x: x.to_sparse_coo(), lambda x: x.values()),
    (lambda x: x.to_sparse_csr(), lambda x: x.values()),
    (lambda x: x.to_sparse_csc(), lambda x: x.values()),
    (lambda x: x.to_sparse_bsr(2), lambda x: x.values()),
    (lambda x: x.to_sparse_bsc(2), lambda x: x.values()),
    (lambda x: torch.nested.nested_tensor([x[0], x[1, :3]]), lambda x: x.unbind()[1]),
    (lambda x: torch.nested.nested_tensor([x, x[:2]], layout=torch.jagged), lambda x: x.values()),
    (Wrapper, lambda x: x.inner),
])  # fmt: skip
@pytest.mark.parametrize("in_a_mapping", [False, True])
def test_writing_to_a_tensor_is_no_overrun_of_its_parts(watcher, make, part, in_a_mapping):
    whole = make(torch.eye(4))
    watcher.watch({"part": part(whole)} if in_a_mapping else part(whole), name="part")
    whole.neg_()
    assert [(c.culprit, c.overrun) for c in watcher.changes] == [("aten.neg_.default", False)]


def test_a_numpy_write_between_operators_names_both_and_blames_neither(watcher):
    x = torch.zeros(4)
    alias = x.numpy()
    watcher.watch(x, name="x")
    x.sin()
    alias[1] = 3
    x.add_(1)
    between, added = watcher.changes
    assert (between.culprit, between.element, between.count, between.new) == (None, (1,), 1, 3)
    assert [step.name for step in between.between] == ["aten.sin.default", "aten.add_.Tensor"]
    assert is_here(between.between[0].location, 6)
    assert (added.culprit, added.between) == ("aten.add_.Tensor", None)


def test_an_operator_that_writes_to_an_array_is_named(watcher):
    values = np.zeros(4)
    watcher.watch(values, name="values")
    torch.from_numpy(values).fill_(1)
    assert [change.culprit for change in watcher.changes] == ["aten.fill_.Scalar"]


def test_raise_comes_out_of_the_culprit_or_the_next_operator(overrunning_fill):
    x, other, filters = torch.zeros(3), torch.zeros(2), warnings.filters[:]
    alias, went_on = x.numpy(), False
    with Watcher(on_change="raise") as watcher:
        watcher.watch(x, name="x")
        with pytest.raises(ChangeError, match=r"by aten\.add_"):
            x.add_(1)
        with pytest.raises(ChangeError, match=r"by aten\.(copy|fill)_"), torch.no_grad():
            x[0] = 5  # which is no call, and the last of its block
        assert torch.is_grad_enabled()
        with pytest.raises(ChangeError, match=r"by bugs\.fill"):
            overrunning_fill(x[:1], 9.0)
            went_on = True
        alias[0] = 7
        with pytest.raises(ChangeError, match="between"):
            other.add_(1)
    assert warnings.filters == filters and not went_on


@pytest.mark.parametrize("action", ["ignore", "error"])
def test_raise_does_not_depend_on_the_programs_filters_of_warnings(action):
    x = torch.zeros(2, requires_grad=True)
    x.grad = torch.zeros(2)
    with warnings.catch_warnings(action=action), Watcher(on_change="raise") as watcher:
        watcher.watch(x.grad, name="gradient")
        with pytest.raises(ChangeError, match=r"by aten\.add_"):
            x.sum().backward()


@pytest.mark.slow_native
def test_a_culprit_among_overlapping_writers_is_marked_uncertain(watcher):
    x, both = torch.zeros(2), threading.Barrier(2, timeout=60)

    @torch.library.custom_op("bugs::write_together", mutates_args=["x"])
    def write_together(x: torch.Tensor, value: float) -> None:
        both.wait()
        x.fill_(value)
        both.wait()

    watcher.watch(x, name="x")
    x.add_(2)
    in_threads(lambda: write_together(x, 1.0), lambda: write_together(x, 1.0))
    watcher.check()
    alone, together = watcher.changes
    assert not alone.uncertain and "uncertain" not in str(alone)
    assert together.culprit is None or (together.uncertain and "uncertain" in str(together))


def test_an_operator_that_only_ran_during_another_threads_write_is_uncertain(watcher):
    x = torch.zeros(2)
    alias, running, written = x.numpy(), threading.Event(), threading.Event()

    @torch.library.custom_op("bugs::bystander", mutates_args=[])
    def bystander(y: torch.Tensor, seconds: float) -> None:
        running.set()
        written.wait(seconds)

    def write():
        running.wait(60)
        alias[0] = 1
        written.set()

    watcher.watch(x, name="x")
    in_threads(lambda: bystander(torch.ones(1), 60.0), write)
    assert [(c.culprit, c.uncertain) for c in watcher.changes] == [("bugs.bystander.default", True)]


def test_training_computes_the_same_and_an_allowed_step_is_accepted():
    def train(watcher):
        torch.manual_seed(0)
        model = torch.nn.Sequential(
            torch.nn.Linear(4, 4), torch.nn.Dropout(), torch.nn.Linear(4, 1)
        )
        optimizer = torch.optim.Adam(model.parameters())
        for name, parameter in model.named_parameters() if watcher.on_change else ():
            watcher.watch(parameter, name=name)
        for _ in range(3):
            model(torch.randn(2, 4)).sum().backward()
            with watcher.allow():
                optimizer.step()
        return model[0].weight.tolist()

    with Watcher(on_change="raise") as watcher:
        assert train(watcher) == train(Watcher())


@pytest.mark.parametrize("resize", [
    lambda x: x.resize_(1 << 20),
    lambda x: x.untyped_storage().resize_(0),
    lambda x: setattr(x, "data", torch.zeros(4)),
])  # fmt: skip
def test_a_resized_tensor_is_reported_once(watcher, resize):
    x = torch.zeros(1 << 16)
    watcher.watch(x, name="x")
    resize(x)
    watcher.check()
    assert [change.kind for change in watcher.changes] == ["resized"]


def test_an_expanded_scalar_owns_four_bytes(watcher):
    storage = torch.zeros(1000)
    watcher.watch(storage[0].expand(1000), name="expanded")
    storage[1:].fill_(1)
    storage[0] = 2
    assert [(change.element, change.count) for change in watcher.changes] == [((0,), 1)]


def test_dump_nums_and_a_type_that_numpy_lacks(tmp_path):
    x, y = torch.ones(2, 3, dtype=torch.bfloat16), torch.ones(2)
    with Watcher(tmp_path, content=True) as watcher:
        watcher.watch(x, name="x", dump_nums=2, when="nonfinite")
        watcher.watch(y, name="y")
        watcher.watch(y, name="none", dump_nums=0)
        x.mul_(2)
        x.div_(0)
    rows = list(map(json.loads, (tmp_path / "index.jsonl").read_text().splitlines()))
    assert [row["name"] for row in rows] == ["x", "y", "x", "y", "y", "y"]
    assert [(row["site"], row["operation"], row["dtype"]) for row in rows[:3:2]] == [
        (site, "aten.mul_.Tensor", "bfloat16") for site in ("before", "after")
    ]
    saved = torch.from_numpy(np.load(tmp_path / rows[2]["file"])).view(torch.bfloat16)
    assert saved.tolist() == [[2.0] * 3] * 2
    assert [(c.culprit, c.old, c.new) for c in watcher.changes] == [("aten.div_.Tensor", 2, np.inf)]


def test_compiled_code_stays_compiled_and_its_write_is_seen(watcher):
    x, graphs = torch.zeros(3), []
    watcher.watch(x, name="x")
    step = torch.compile(
        lambda x: x.add_(1).sum(), backend=lambda g, _: graphs.append(g) or g, fullgraph=True
    )
    assert [step(x).item(), step(x).item(), len(graphs)] == [3, 6, 1]
    assert [change.culprit for change in watcher.changes] == ["aten.add_.Tensor"] * 2


def test_another_threads_operator_is_not_blamed(watcher):
    x, done = torch.zeros(1 << 16), threading.Event()
    watcher.watch(x, name="x")

    def write():
        try:
            for _ in range(100):
                x.add_(1)
        finally:
            done.set()

    def read():
        while not done.is_set():
            torch.ones(1 << 12).sin()

    in_threads(write, read)
    assert [(c.culprit, c.count) for c in watcher.changes] == [("aten.add_.Tensor", 1 << 16)] * 100


def test_an_operator_that_fails_keeps_its_own_error(watcher):
    x = torch.zeros(2)
    watcher.watch(x, name="x")
    with pytest.raises(RuntimeError, match="size"):
        x.add_(torch.zeros(3))
    x.add_(1)
    assert len(watcher.changes) == 1


def test_tensors_without_plain_memory_are_refused(watcher):
    for tensor in (torch.zeros(2, device="meta"), torch.eye(2).to_sparse()):
        with pytest.raises(ArgumentTypeError, match="dense"):
            watcher.watch(tensor, name="x")
    with pytest.raises(ArgumentValueError, match="empty"):
        watcher.watch(torch.zeros(0), name="x")
