"""The finder tells where a NaN or an infinity came from, and whether it matters.

Each test runs twice: as the CPU is checked, and with CPU tensors on the batched path of a GPU.
"""

import inspect
import operator
import sys
from math import inf, isnan, nan

import numpy as np
import pytest
from support import TESTS, in_threads

from switchboard import ConflictError
from switchboard.tools.watch import ChangeError, NonFinite, OutputError, Watcher

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional

from switchboard._native.tools.watch import scanner  # noqa: E402
from switchboard.tools.watch.torch import _finder, _frames, _operands, _scan  # noqa: E402

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True, params=["at once", "batched"])
def path(request, monkeypatch):
    torch.manual_seed(0)
    if request.param == "batched":
        monkeypatch.setattr(_operands, "BATCHED", {"cpu"})
    return request.param


def findings(program, output=None):
    with Watcher(output) as watcher:
        watcher.watch_nonfinite()
        program()
    return watcher.changes


def source_at(location):
    name, _, line = location.rpartition(":")
    assert name.endswith("test_watch_nonfinite.py")
    return inspect.getsource(inspect.getmodule(source_at)).splitlines()[int(line) - 1].strip()


def run_saved(path):
    call = torch.load(path)
    assert call["format"] == 1
    return operator.attrgetter(call["operator"])(torch.ops)(**call["arguments"])


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def network(function=torch.tanh):
    return nn.Sequential(
        nn.Linear(4, 4), nn.Sequential(nn.ReLU(), Apply(function)), nn.Linear(4, 1)
    )


def train(model, optimizer=None, steps=3, scaler=None):
    optimizer = optimizer or torch.optim.Adam(model.parameters())
    scaler = scaler or torch.amp.GradScaler("cpu", enabled=False)
    for _ in range(steps):
        with torch.autocast("cpu", torch.float16, enabled=scaler.is_enabled()):
            loss = model(torch.randn(8, 4)).float().square().mean()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0).item()
        scaler.step(optimizer), scaler.update(), optimizer.zero_grad()


def test_a_forward_operator_with_its_module_line_step_and_inputs(tmp_path):
    divisors = [torch.ones(4), torch.ones(4), torch.tensor([2.0, 1, 0, 1])]

    def divide(x):
        return (x * 0 + 3) / divisors.pop(0)

    (found,) = findings(lambda: train(network(divide)), tmp_path)
    assert isinstance(found, NonFinite) and found.kind == "nonfinite"
    assert (found.culprit, found.cause, found.phase) == ("aten.div.Tensor", "computed", "forward")
    assert (found.module, found.step, found.new, found.count) == ("1.1", 2, inf, 8)
    assert source_at(found.location).startswith("return (x * 0 + 3) /")
    assert [(i.name, i.shape, i.range, i.element, i.value) for i in found.inputs] == [
        ("self", (8, 4), (3, 3), (0, 2), 3), ("other", (4,), (0, 2), (2,), 0),
    ]  # fmt: skip
    assert str(found).startswith(
        "aten.div.Tensor made inf from finite inputs\n  and it reached the loss"
    )
    assert run_saved(found.saved)[0].tolist() == [1.5, 3, inf, 3]


class Root(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(root := x.sqrt())
        return root

    @staticmethod
    def backward(context, gradient):
        return gradient / context.saved_tensors[0]


def in_a_view(x):
    y = x.clone()
    y[:, 1:].sqrt_()
    return y.tanh()


@pytest.mark.parametrize(("function", "line"), [
    (lambda x: x.sqrt(), "(lambda x: x.sqrt(),"),
    (lambda x: Root.apply(x), "(lambda x: Root.apply(x),"),
    (in_a_view, "y[:, 1:].sqrt_()"),
    (lambda x: torch.utils.checkpoint.checkpoint(torch.sqrt, x, use_reentrant=False), "(lambda x: torch.u"),  # noqa: E501
])  # fmt: skip
def test_a_backward_operator_has_its_forward_line(function, line):
    model = network(function)
    model[1][0] = Apply(lambda x: x * (x > 0))  # ReLU's derivative would discard the infinity
    (found,) = findings(lambda: train(model, steps=1))
    assert (found.culprit, found.phase, found.module) == ("aten.div.Tensor", "backward", "1.1")
    assert source_at(found.location).startswith(line)


@pytest.mark.parametrize("saves", [False, True])
@pytest.mark.parametrize(("options", "culprit"), [
    ({}, "aten.addcdiv_.default"),
    ({"foreach": True}, "aten._foreach_addcdiv_.ScalarList"),
    ({"fused": True}, "aten._fused_adam_.default"),
])  # fmt: skip
def test_the_optimizer_and_the_input_that_it_overwrote(options, culprit, saves, tmp_path):
    model = nn.Sequential(nn.Embedding(3, 2), nn.Linear(2, 1))
    optimizer = torch.optim.Adam([*model.parameters()][::-1], eps=0, **options)
    old = model[0].weight[2, 0].item()

    def program():
        model(torch.tensor([0, 1])).sum().backward()
        optimizer.step()

    (found,) = findings(program, tmp_path if saves else None)
    assert (found.culprit, found.phase, found.element) == (culprit, "optimizer", (2, 0))
    assert (found.inputs[0].shape, found.inputs[0].value) == ((3, 2), old)
    assert "reached the parameter 0.weight" in str(found) and bool(found.saved) == saves
    if saves:
        call = torch.load(found.saved)
        first = call["arguments"]["self"]
        assert first[0].isfinite().all()
        operator.attrgetter(culprit)(torch.ops)(**call["arguments"])
        assert first[-1].isnan().any()


def test_a_large_input_that_is_overwritten_keeps_its_range(monkeypatch):
    monkeypatch.setattr(_scan, "MAX_COPIED", 4)
    (found,) = findings(lambda: torch.tensor([4.0, -1]).sqrt_().mul_(2))
    assert found.culprit == "aten.sqrt_.default"
    assert [(each.range, each.element) for each in found.inputs] == [((-1, 4), None)]


def test_an_input_is_shown_as_it_was_though_it_changes_later(tmp_path):
    def program():
        x = torch.tensor([4.0, -1])
        y = x.sqrt()
        x.fill_(9)
        return y.sum().item()

    (found,) = findings(program, tmp_path)
    assert found.inputs[0].value == -1 and run_saved(found.saved)[0] == 2


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("path", ["at once"], indirect=True)
def test_one_bad_element_is_seen_wherever_it_lies(dtype, path):
    findings(int)  # which sets the scanner up
    limits = torch.finfo(dtype)
    finite = torch.tensor([limits.max, limits.min, -0.0, limits.tiny / 2], dtype=dtype).repeat(20)
    for length in 1, 3, 32, 77:
        values = finite[1 : 1 + length]
        finite[0] = finite[1 + length] = nan
        assert scanner.is_plainly_finite(values)
        for at in range(length):
            values[at], old = (nan, inf, -inf)[at % 3], values[at].item()
            assert not scanner.is_plainly_finite(values)
            values[at] = old
        finite[1 + length] = 0


def test_a_saved_call_of_format_1_still_runs():
    assert run_saved(TESTS / "data/nonfinite-format-1.pt").tolist() == [0.5, inf]


def masked_softmax(rows):
    scores = torch.randn(2, 2, requires_grad=True)
    return scores.masked_fill(torch.tensor(rows), -inf).softmax(-1)


def from_numpy():
    return torch.from_numpy(np.array([1, nan, 1, 1], np.float32))


def written_by_numpy():
    x = torch.zeros(4)
    x.numpy()[1] = nan
    return x


def uninitialized(value=nan):
    """Return memory that has just been allocated, and happens to hold the value."""
    memory = torch.zeros(4)
    memory.numpy()[:] = value
    return memory.resize_(0).resize_(4)


def filled_by_an_extension(value=nan):
    memory = torch.zeros(4).resize_(0).resize_(4)
    memory.numpy()[:] = value
    return memory


def overflowing_state():
    weight = nn.Parameter(torch.ones(1))
    weight.grad = torch.full([1], 1e30)
    torch.optim.Adam([weight]).step()


def skipping_bad_losses():
    if (loss := torch.zeros(()).log()).isfinite():
        loss.backward()


def in_inference_mode():
    with torch.inference_mode():
        torch.full([2], 1e6).to(torch.float16).softmax(0).argmax()


def a_tangent():
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(torch.zeros(1), torch.ones(1))
        return torch.autograd.forward_ad.unpack_dual(dual.sqrt()).tangent.tolist()


def after_a_harmless_one():
    mask = torch.tensor([1.0, 0]).log()
    torch.ones(2).add(mask).softmax(0)
    return (mask + torch.tensor([100.0, 1]).exp()).sum().item()


@pytest.mark.parametrize(("program", "culprit", "cause", "words"), [
    (lambda: str(torch.zeros(2) / 0), "div", "computed", "not been discarded|no operator read"),
    (lambda: torch.tensor(100.0).exp().item(), "exp", "computed", "read by the program"),
    (lambda: masked_softmax([[False, True], [True, True]]).sum().backward(), "_softmax", "computed",
     "infinity  -inf, from aten.masked_fill"),
    (lambda: torch.zeros(2).log().add(masked_softmax([False, False])).sum().backward(), "log",
     "computed", "the loss"),
    (lambda: F.cross_entropy(torch.tensor([[0, -inf]], requires_grad=True), torch.tensor([1]))
     .backward(), "lift_fresh", "constant", "the loss"),
    (lambda: torch.zeros(2) * -inf, "mul", "computed", "other = -inf"),
    (lambda: (torch.ones(2) * nan).sum(), "mul", "constant", "nan came from the program"),
    (lambda: network()(from_numpy()), "lift_fresh", "constant", r"first \[1\]"),
    (lambda: network()(written_by_numpy()), "addmm", "outside", r"\[0, 1\] = nan"),
    (lambda: network()(uninitialized()).backward(), "resize_", "uninitialized", "the loss"),
    (lambda: network()(filled_by_an_extension()), "resize_", "foreign", "that is not an operator"),
    (lambda: filled_by_an_extension(-1).log_(), "log_", "computed", "made nan"),
    (lambda: torch.tensor([-1.0]).resize_(1).log(), "log", "computed", "made nan"),
    (overflowing_state, "addcmul_", "computed", "the optimizer's state"),
    (skipping_bad_losses, "log", "computed", "made -inf"),
    (in_inference_mode, "_to_copy", "computed", "became nan in aten._softmax"),
    (a_tangent, "_unpack_dual", "computed", "made inf"),
    (after_a_harmless_one, "exp", "computed", "made inf"),
    (lambda: torch.zeros(2, dtype=torch.cfloat).log(), "log", "computed", "complex64"),
    (lambda: torch.full([2], 1e6).to(torch.float8_e5m2), "_to_copy", "computed", "made inf"),
    (lambda: torch.eye(2).to_sparse() * 1e30 * 1e30, "mul", "computed", r"1e\+30"),
    (lambda: in_threads(lambda: torch.ones(1).neg().sqrt()), "sqrt", "computed", "made nan"),
])  # fmt: skip
def test_a_value_that_matters(program, culprit, cause, words):
    (found,) = findings(program)
    assert (found.culprit.split(".")[1], found.cause) == (culprit, cause)
    with pytest.raises(ChangeError, match=words):
        raise ChangeError(found)


def filling_empty_memory():
    memory = uninitialized()
    memory[:2] = 1
    memory.index_fill_(0, torch.tensor([2]), 1)[:3].sum().item()
    torch.addmm(uninitialized(), torch.ones(1, 1), torch.ones(1, 4), beta=0)
    network()(uninitialized())
    huge = uninitialized(1e38)
    return huge * huge


def guarded_logarithm():
    x = torch.tensor([0.0, 2], requires_grad=True)
    (x * torch.where(x > 0, x.detach().log(), 0)).sum().backward()


def parameter_with_a_mask():
    scores = nn.Parameter(torch.tensor([0, 1, -inf]))
    scores.logsumexp(0).backward()
    torch.optim.Adam([scores]).step()


def ctc():
    scores = torch.randn(6, 2, 3, requires_grad=True)
    F.ctc_loss(scores.log_softmax(2), torch.tensor([[1, 2], [1, 0]]), [6, 4], [2, 1]).backward()


LEAST = torch.finfo(torch.float32).min


@pytest.mark.parametrize("program", [
    lambda: masked_softmax([[False, True]]).square().sum().backward(),
    lambda: masked_softmax([[True, True], [False, True]]).nan_to_num(),
    lambda: (torch.full([2], LEAST) + torch.tensor([LEAST, 0]), torch.full([2], LEAST).half()),
    lambda: (torch.tensor(inf).item(), torch.full([2], nan).clone(), from_numpy().nanmean()),
    lambda: torch.arange(3.0).log().long(),
    lambda: torch.full([4], 3e38).mul(1),
    lambda: torch.full([2], 1e6).half().clamp(max=1000),
    lambda: torch.zeros(2).log().zero_(),
    lambda: torch.zeros(2, device="meta")[1:].log(),
    lambda: train(network()),
    filling_empty_memory, guarded_logarithm, parameter_with_a_mask, ctc,
])  # fmt: skip
def test_a_value_that_does_not(program):
    assert findings(program) == []


@pytest.mark.parametrize("options", [{}, {"fused": True}], ids=str)
def test_the_overflows_that_a_scaler_skips(options):
    model, scaler = (
        network(),
        torch.amp.GradScaler("cpu", init_scale=2.0**21, backoff_factor=1 / 16),
    )
    optimizer = torch.optim.Adam(model.parameters(), **options)
    assert findings(lambda: train(model, optimizer, 4, scaler)) == []
    assert 2**5 < scaler.get_scale() < 2**21  # it skipped some steps, and made others


def test_what_a_scaler_cannot_cure():
    def scaled(model, steps):
        scaler = torch.amp.GradScaler("cpu", backoff_factor=2**-10)
        return findings(lambda: train(model, steps=steps, scaler=scaler))

    (found,) = scaled(network(torch.log), 1)
    assert (found.culprit, found.phase) == ("aten.log.default", "forward")
    model = network(lambda x: (x * 0).sqrt())
    assert scaled(model, 2) == []
    (found,) = scaled(model, 3)
    assert (found.phase, found.step) == ("backward", 2) and "GradScaler skip" in str(found)


def test_a_forward_nan_that_makes_the_scaler_skip_is_put_on_the_gradient():
    model = network(lambda x: torch.where(x > 9, (x - 9).sqrt(), x))
    (found,) = findings(lambda: train(model, steps=1, scaler=torch.amp.GradScaler("cpu", 1.0)))
    assert found.culprit == "aten.sqrt.default" and "GradScaler skips the step" in str(found)


def test_a_gradient_that_is_dropped_is_not_called_an_unread_result():
    def program():
        model = network(lambda x: (x * 0).sqrt())
        model(torch.ones(4)).backward()
        model.zero_grad()
        model(torch.ones(4))

    assert ["no step then used" in str(each) for each in findings(program)] == [True]


@pytest.mark.parametrize("norm", [nn.BatchNorm1d, nn.InstanceNorm1d])
def test_running_statistics_that_overflow_while_the_loss_is_finite(norm):
    layer = norm(2, affine=True, track_running_stats=True).half()
    x = (torch.randn(4, 2, 8) * 3000).half()
    (found,) = findings(lambda: layer(x).float().square().mean().backward())
    assert layer.running_var.isinf().all()
    assert "batch_norm" in found.culprit and "reached running_var" in str(found)


class Scaled(nn.Linear):
    """It divides by a buffer, so that the buffer's infinity goes no further."""

    def __init__(self):
        super().__init__(4, 1)
        self.register_buffer("peak", torch.ones(1))
        self.register_buffer("mask", torch.tensor([1.0, 0, 1, 1]).log())

    def forward(self, x):
        self.peak = self.peak * 1e30
        return super().forward((x + self.mask).softmax(-1) / self.peak)


def test_a_buffer_that_overflows_though_its_readers_discard_it():
    (found,) = findings(lambda: train(Scaled(), steps=2))
    assert (found.culprit, found.step) == ("aten.mul.Tensor", 1)
    assert "reached the model's peak" in str(found)


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript")
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_scripted_model():
    model = torch.jit.script(nn.Sequential(nn.Linear(1, 1), nn.ReLU()))
    model.state_dict()["0.weight"].fill_(9)
    (found,) = findings(lambda: model(torch.full([1, 1], 3e38)).item())
    assert (found.culprit, found.module) == ("aten.addmm.default", "")


def test_a_custom_operator_that_writes_without_saying_so():
    with torch.library._scoped_library("silent", "FRAGMENT") as library:
        library.define("spoil(Tensor x, Tensor mask) -> ()")
        library.impl("spoil", lambda x, mask: x.numpy().fill(nan), "CPU")
        x, mask = torch.ones(2), torch.full([2], -inf)
        (found,) = findings(lambda: (torch.ops.silent.spoil(x, mask), x.sum().item()))
    assert (found.culprit, found.cause, found.count) == ("silent.spoil.default", "computed", 2)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x[:, 1::2], lambda x: x.T[1:]])
def test_large_and_strided_tensors(dtype, view):
    x, threads = torch.ones(1024, 600, dtype=dtype), torch.get_num_threads()
    x[-1, -1], x[0, 1] = -3, 5
    torch.set_num_threads(2)
    try:
        assert findings(lambda: view(x).mul_(1)) == []
        (found,) = findings(lambda: view(x).sqrt_().sum().item())
    finally:
        torch.set_num_threads(threads)
    assert (found.culprit, found.count, found.inputs[0].range) == ("aten.sqrt_.default", 1, (-3, 5))


def test_what_could_not_be_tested_is_said(board, caplog, monkeypatch):
    def detached():
        with board.attach("torch").suspended():
            torch.ones(1)

    def failing():
        monkeypatch.setattr(_finder, "hold", None)
        torch.zeros(1).log()
        monkeypatch.undo()

    cases = [(detached, "detached"), (failing, "whose test raised an error")]
    if torch.backends.mkldnn.is_available():
        cases.insert(0, (lambda: torch.ones(2).to_mkldnn(), "mkldnn"))
    for program, words in cases:
        assert findings(program) == [] and words in caplog.text
        caplog.clear()


@pytest.mark.parametrize("path", ["at once"], indirect=True)
def test_healthy_operators_run_no_python_once_they_have_been_seen(path):
    model, x, calls = network(), torch.ones(2, 4), []

    def program():
        for profile in None, None, lambda frame, *_: calls.append(frame.f_code.co_filename):
            sys.setprofile(profile)
            F.dropout(model(x)).mul_(2).sum().backward()
            sys.setprofile(None)

    findings(program)
    assert calls and not [name for name in calls if name.startswith(_frames.OURS)]


@pytest.mark.unsanitized
def test_compiled_code_is_judged_as_a_whole():
    def function(x):
        return torch.where(x > -9, x.log(), 0).sum()

    def loss_of(*values):
        compiled(torch.tensor(values, requires_grad=True)).backward()

    compiled = torch.compile(function)
    assert findings(lambda: loss_of(1.0, 2.0)) == []
    (found,) = findings(lambda: loss_of(1.0, -2.0))
    assert (found.culprit, found.cause) == ("torch.compile(function)", "computed")
    assert "reached the loss" in str(found) and "TORCHDYNAMO_DISABLE=1" in str(found)
    (found,) = findings(lambda: compiled(torch.full([2], 1e38, requires_grad=True) * 9).backward())
    assert found.culprit == "aten.mul.Tensor"


def test_raising_stops_before_the_weights_are_spoilt():
    model = network(lambda x: (x * 0).sqrt())
    optimizer = torch.optim.SGD(model.parameters())
    with pytest.raises(ChangeError, match="the gradient of the parameter 0.weight"):  # noqa: RUF043, SIM117
        with Watcher(on_change="raise") as watcher:
            watcher.watch_nonfinite()
            model(torch.randn(8, 4)).sum().backward()
            optimizer.step()
    assert model[0].weight.isfinite().all() and len(watcher.changes) == 1


def test_check_allow_and_remove(watcher, tmp_path):
    watcher.watch_nonfinite()
    with pytest.raises(ConflictError):
        watcher.watch_nonfinite()
    with watcher.allow():
        allowed = torch.zeros(1).log()
    allowed.add(torch.ones(1, requires_grad=True)).backward()
    kept = torch.zeros(1).reciprocal()
    torch.ones(1).neg().sqrt()
    assert [isnan(each.new) for each in watcher.check()] == [True]
    watcher.remove("nonfinite")
    kept.sub(kept), torch.zeros(1).log()
    assert [each.culprit for each in watcher.changes][1:] == ["aten.reciprocal.default"]
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match="Not a directory"):
        Watcher(tmp_path / "file/calls").watch_nonfinite()


def test_the_host_reads_the_device_once_for_many_operators(path, monkeypatch):
    reads, read = [], _operands._read
    monkeypatch.setattr(_operands, "_read", lambda *each: reads.append(1) or read(*each))
    x, mask = torch.zeros(4), torch.tensor([True, False, False, False])

    def program():
        for _ in range(200):
            x.masked_fill(mask, -inf).softmax(0).add_(1)

    assert findings(program) == []
    assert len(reads) <= 2 * 3 if path == "batched" else len(reads) >= 200


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", ["gpt2", "t5"])
def test_a_transformer_is_silent_and_unchanged_until_a_fault_is_planted(name):
    transformers = pytest.importorskip("transformers")
    sizes = {"num_hidden_layers": 1, "hidden_size": 8, "num_attention_heads": 2, "d_ff": 8}
    sizes["num_decoder_layers"] = 1
    tokens = dict.fromkeys(["pad_token_id", "bos_token_id", "decoder_start_token_id"], 0)
    config = transformers.AutoConfig.for_model(
        name, vocab_size=16, eos_token_id=1, **sizes, **tokens
    )
    auto = transformers.AutoModelForSeq2SeqLM if name == "t5" else transformers.AutoModelForCausalLM
    ids, results = torch.tensor([[2, 3, 4], [0, 0, 5]]), []

    def program(layer=None):
        torch.manual_seed(0)
        model = auto.from_config(config)
        optimizer = torch.optim.AdamW(model.parameters())
        if layer:
            model.get_submodule(layer).weight.data.fill_(3e38)
        model(ids, attention_mask=ids > 0, labels=ids).loss.backward()
        optimizer.step()
        if not layer:
            more = model.generate(ids, attention_mask=ids > 0, max_new_tokens=2, min_new_tokens=2)
            results.append([more.tolist(), *(each.tolist() for each in model.parameters())])

    program()
    assert findings(program) == [] and results[0] == results[1]
    layer = {"gpt2": "transformer.h.0.ln_2", "t5": "encoder.block.0.layer.1.layer_norm"}[name]
    (found,) = findings(lambda: program(layer))
    assert found.module == layer and "library   transformers/models/" in str(found)
