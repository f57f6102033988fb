"""Modules and mappings are checked around what could write them, by sweeps, and around steps."""

import json
import tracemalloc
import weakref

import numpy as np
import pytest
from support import collect_until

from switchboard import ArgumentTypeError, ArgumentValueError, ConflictError, UnknownNameError
from switchboard.tools.watch import ChangeError, Watcher, _sweeps

pytestmark = pytest.mark.slow

torch = pytest.importorskip("torch")
nn = torch.nn


@pytest.fixture
def model():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4))
    model.register_buffer("scale", torch.ones(4))
    return model


def backward(model):
    loss = model(torch.ones(2, 4, dtype=model[0].weight.dtype)).square().sum()
    loss.backward()
    return loss


def train(model, optimizer, steps=2):
    for _ in range(steps):
        optimizer.zero_grad()
        backward(model)
        optimizer.step()


def seen(watcher):
    return [(change.name, change.culprit) for change in watcher.changes]


def test_parameters_and_buffers_have_their_own_names_however_long(watcher, model):
    model.add_module("n" * 70, nn.Linear(1, 1))
    watcher.watch(model, name="model")
    model[2].weight.data[1:].mul_(2)
    torch.add(model.scale, 1, out=model.scale)
    torch._foreach_zero_([model[3].bias.data])
    assert seen(watcher) == [
        ("model.2.weight", "aten.mul_.Tensor"),
        ("model.scale", "aten.add.out"),
        (f"model.{'n' * 70}.bias", "aten._foreach_zero_.default"),
    ]
    first = watcher.changes[0]
    assert (first.element, first.count, first.overrun, first.swept) == ((1, 0), 12, False, False)


def test_batch_norm_is_named_though_its_schema_writes_nothing(watcher):
    norm = nn.BatchNorm1d(2)
    watcher.watch(norm, name="norm")
    norm(torch.randn(4, 2))
    assert seen(watcher)[1:] == [
        (f"norm.running_{each}", "aten.native_batch_norm.default") for each in ("mean", "var")
    ]


@pytest.mark.parametrize(
    "options",
    [{}, {"foreach": True}, {"fused": True}, {"nesterov": True, "momentum": 0.9}],
    ids=str,
)
def test_an_optimizers_step_is_allowed_and_training_is_the_same(watcher, model, options):
    def trained(is_watched):
        copy = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4))
        copy.load_state_dict(model.state_dict(), strict=False)
        if is_watched:
            watcher.watch(copy, name="model", gradients=True)
        kind = torch.optim.SGD if "momentum" in options else torch.optim.AdamW
        train(copy, kind(copy.parameters(), **options))
        return copy

    plain, watched = trained(False), trained(True)
    assert watched[0].weight.tolist() == plain[0].weight.tolist() != model[0].weight.tolist()
    assert watcher.check() == watcher.changes == []
    watched[0].bias.data.zero_()
    assert seen(watcher) == [("model.0.bias", "aten.zero_.default")]


@pytest.mark.parametrize("options", [{"optimizer": True}, {"when": "nonfinite"}], ids=str)
def test_the_optimizer_is_reported_when_asked_for(watcher, model, options):
    watcher.watch(model, name="model", **options)
    train(model, torch.optim.SGD([model[0].bias], lr=float("inf")), 1)
    assert seen(watcher) == [("model.0.bias", "aten.add_.Tensor")]


def test_a_single_parameter_still_sees_the_optimizer(watcher, model):
    watcher.watch(model, name="model")
    watcher.watch(model[0].bias, name="bias")
    train(model, torch.optim.SGD(model.parameters()), 1)
    assert seen(watcher) == [("bias", "aten.add_.Tensor")]


def test_only_the_optimizers_own_parameters_are_allowed_however_it_writes_them(watcher, model):
    class Careless(torch.optim.SGD):
        def step(self):
            super().step()
            model[0].bias.data = model[0].bias.data + 1
            model[0].weight.detach().numpy()[0] += 1
            model[2].bias.data.mul_(0.5)

    watcher.watch(model, name="model")
    torch.optim.SGD(model.parameters())  # so that the base class's step has hooks too
    train(model, Careless(model[0].parameters()))
    assert watcher.check() == []
    assert seen(watcher) == [("model.2.bias", "aten.mul_.Tensor")] * 2


def test_a_closure_is_not_the_optimizer(watcher, model):
    def closure():
        calls.append(model[0].bias.data.add_(0.01))
        optimizer.zero_grad()
        return backward(model)

    optimizer, calls = torch.optim.LBFGS(model.parameters(), max_iter=3), []
    watcher.watch(model, name="model", gradients=True)
    optimizer.step(closure)
    assert len(calls) == 3 and watcher.check() == []
    assert seen(watcher) == [("model.0.bias", "aten.add_.Tensor")] * 3


def test_a_step_that_raises_allows_nothing_after_it(watcher, model):
    watcher.watch(model, name="model")
    with pytest.raises(ZeroDivisionError):
        torch.optim.SGD(model.parameters()).step(lambda: 1 / 0)
    model[0].bias.data.zero_()
    assert seen(watcher) == [("model.0.bias", "aten.zero_.default")]


def test_tied_weights_are_watched_once_until_they_part(watcher, model):
    model[2].weight = model[0].weight
    watcher.watch(model, name="model")
    model[2].weight.data.add_(1)
    model[2].weight = nn.Parameter(torch.zeros(4, 4))
    model[2].weight.data.add_(1)
    assert [change.name for change in watcher.changes] == ["model.0.weight", "model.2.weight"]


def test_gradients_that_are_set_to_none_and_made_again(watcher, model):
    watcher.watch(model, name="model", gradients=True)
    for set_to_none in True, False, True:
        backward(model), backward(model)
        model[0].bias.grad.mul_(2)
        memory = weakref.ref(model[0].bias.grad.untyped_storage())
        model.zero_grad(set_to_none)
    assert watcher.check() == [] and memory() is None
    assert seen(watcher) == [("model.0.bias.grad", "aten.mul_.Tensor")] * 3


def test_a_gradient_that_is_born_nonfinite(watcher, model):
    watcher.watch(model, name="model", gradients=True, when="nonfinite")
    model[0].bias.grad = torch.tensor([0, np.nan, 0, 0])
    assert [(c.name, c.element) for c in watcher.check()] == [("model.0.bias.grad", (1,))]


@pytest.mark.parametrize("as_mapping", [False, True])
@pytest.mark.parametrize("move", [
    lambda model: model.to(torch.float64),
    lambda model: model.bfloat16().float(),
    lambda model: model.share_memory(),
    lambda model: setattr(model[0].weight, "data", model[0].weight.data.t().contiguous().t()),
])  # fmt: skip
def test_a_move_is_no_change_and_the_next_write_is_named(watcher, model, move, as_mapping):
    watcher.watch(dict(model.named_parameters()) if as_mapping else model, name="model")
    move(model)
    model[0].weight.data[1, 2].add_(1)
    assert watcher.check() == []
    assert [(c.name, c.culprit, c.element) for c in watcher.changes] == [
        ("model.0.weight", "aten.add_.Tensor", (1, 2))
    ]


def test_other_values_in_other_memory_are_a_change(watcher, model):
    watcher.watch(model, name="model")
    model[0].bias.data = model[0].bias.data * torch.tensor([1, 1, 2, 1])
    model.scale = torch.ones(4)
    (change,) = watcher.check()
    assert (change.kind, change.element, change.count) == ("replaced", (2,), 1)
    assert str(change).startswith("model.0.bias was replaced between ")


def test_members_that_have_no_memory_yet(watcher, caplog):
    model = nn.Sequential(nn.LazyLinear(2), nn.Linear(2, 2, device="meta"))
    watcher.watch(model, name="model")
    assert "nothing to watch yet" in caplog.text and "on meta" in caplog.text
    model[0](torch.ones(3)), model[1].to_empty(device="cpu")
    with watcher.allow():
        model[1].bias.data.zero_()
    watcher.changes.clear()
    model[0].bias.data.add_(1), model[1].bias.data.add_(1)
    assert [change.name for change in watcher.changes] == ["model.0.bias", "model.1.bias"]


@pytest.mark.parametrize("when", ["changed", "overrun"])
def test_a_sweep_finds_an_overrun_and_the_next_one_is_named(watcher, fill, when):
    @torch.library.custom_op(f"bugs::fill_{when}", mutates_args=[])
    def overrun(x: torch.Tensor, value: float) -> None:
        fill(x.data_ptr(), x.numel(), value)

    own, neighbour, other = torch.zeros(3, 16)
    watcher.watch({"neighbour": neighbour, "other": other}, name="all", when=when)
    overrun(own, 1.0)
    assert watcher.changes == []
    for _ in range(_sweeps.SWEEP_EVERY + _sweeps.FOLLOW_EVERY):
        own.neg()
    overrun(own, 2.0)
    found, named = watcher.changes
    assert (found.swept, found.culprit, found.new) == (True, None, 1) and "sweep" in str(found)
    assert (named.swept, named.culprit, named.overrun) == (False, f"bugs.fill_{when}.default", True)
    assert list(watcher._checks.exact) == ["all.neighbour"]


def test_a_stray_write_is_not_lost_in_the_optimizers_step(model):
    optimizer, alias = torch.optim.SGD(model.parameters()), model[0].bias.detach().numpy()
    with Watcher(on_change="raise") as watcher:
        watcher.watch(model, name="model")
        train(model, optimizer, 1)
        alias[3] = 9
        with pytest.raises(
            ChangeError, match=r"0\.bias was changed between SGD\.step .* SGD\.step"
        ):
            train(model, optimizer, 1)
        assert alias[3] == 9  # the step has not run
        train(model, optimizer)


def test_a_mapping_of_anything_and_removing_its_parts(watcher, model):
    values, tensor = np.zeros(2), torch.zeros(2)
    watcher.watch({"values": values, "in": {"tensor": tensor, "model": model}}, name="state")
    watcher.remove("state.in.model.scale")
    torch.from_numpy(values).add_(1), tensor.add_(1), model.double().scale.add_(1)
    assert [change.name for change in watcher.changes] == ["state.values", "state.in.tensor"]
    with pytest.raises(UnknownNameError, match=r"the watcher has: state$"):
        watcher.remove("other")
    watcher.remove("state")
    tensor.add_(1)
    assert len(watcher.changes) == 2


def test_removing_a_model_lets_go_of_it_and_of_the_optimizers(watcher):
    model = nn.Linear(1, 1)
    watcher.watch(model, name="model")
    watcher.remove(model)
    alive, model = weakref.ref(model.weight), None
    collect_until(lambda: alive() is None)
    assert not torch.optim.Optimizer.profile_hook_step.__globals__["_global_optimizer_pre_hooks"]


def test_only_what_an_operator_could_write_is_dumped(tmp_path, model):
    with Watcher(tmp_path) as watcher:
        watcher.watch(model, name="model")
        backward(model), model.scale.add_(1)
    rows = map(json.loads, (tmp_path / "index.jsonl").read_text().splitlines())
    assert [(row["format"], row["name"], row["site"], row["changed"]) for row in rows] == [
        (1, "model.scale", "before", False), (1, "model.scale", "after", True),
    ]  # fmt: skip


def test_there_is_never_a_second_copy(watcher):
    model = nn.Linear(512, 512, bias=False)
    optimizer = torch.optim.SGD(model.parameters())
    model(torch.ones(512)).sum().backward()
    watcher.watch(nn.Linear(1, 1), name="for the imports")
    tracemalloc.start()
    watcher.watch(model, name="model")
    optimizer.step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 1 <= peak / model.weight.nbytes < 1.5


def test_bad_input_leaves_nothing_watched(watcher, model):
    watcher.watch(b"x", name="model.scale")
    loop = {}
    loop["loop"] = loop
    for target, options, error, message in [
        (model, {}, ConflictError, "'model.scale' already"),
        ({}, {}, ArgumentValueError, "empty"),
        ({"a": b"x", "b": [1]}, {}, ArgumentTypeError, "model.b: .* not list"),
        ({1: b"x"}, {}, ArgumentTypeError, "must be a str"),
        (loop, {}, ArgumentValueError, "contains itself"),
        (model, {"length": 4}, ArgumentValueError, "single target"),
        (model.scale, {"gradients": True}, ArgumentValueError, "a module or a mapping"),
    ]:
        with pytest.raises(error, match=message):
            watcher.watch(target, name="model", **options)
        assert list(watcher._checks.watches) == ["model.scale"]
