"""Small programs that are easy to disturb give the same answer, however they are watched."""

import copy
import pickle
import warnings

import numpy as np
import pytest
from support import run_python
from support.shared_board import board, tool  # noqa: F401

import switchboard
from switchboard.tools.watch import Watcher

pytestmark = pytest.mark.slow

# ruff: noqa: F811

torch = pytest.importorskip("torch")
nn = torch.nn
PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


def facts(value):
    if isinstance(value, torch.Tensor):
        version = None if value.is_inference() else value._version
        kind = type(value).__name__, value.dtype, value.requires_grad, value._is_view()
        return kind, value.stride(), version, value.tolist()
    if isinstance(value, list | tuple):
        return list(map(facts, value))
    return value


def outcome(function, *arguments):
    torch.manual_seed(0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments)
    said = [(str(w.message), w.filename, w.lineno) for w in caught]
    return facts(result), said, torch.rand(1).item()


def error_of(function):
    with pytest.raises(Exception) as raised:
        function()
    return raised.type, str(raised.value).partition("\n")[0]


@pytest.fixture
def check(board, tool):
    def check(function, *arguments):
        source, heard, model = board.attach("torch"), [], nn.Linear(1, 1)

        def ask_for_everything(event):
            heard.append(len([event.data.args, event.data.kwargs, event.result]))

        outcome(function, *arguments)  # some things happen only the first time
        expected = outcome(function, *arguments)
        source.reenable()
        try:
            with tool.register("torch.op", switchboard.ALL, ask_for_everything):
                assert outcome(function, *arguments) == expected
            with Watcher() as watcher:
                watcher.watch(model, name="model")
                watcher.watch_nonfinite()
                assert outcome(function, *arguments) == expected
        finally:
            source.finalize()
        assert heard

    return check


def complex_matrix():
    return torch.randn(3, 2, dtype=torch.complex128)


@program
def kernels_that_conjugate_lazily():
    a, b = complex_matrix(), complex_matrix()
    return torch.linalg.pinv(a), torch.linalg.lstsq(a, b, driver="gelsd")[:2]


@program
def a_write_to_a_saved_tensor_raises_in_backward():
    def train(write):
        weight, x = torch.ones(2, requires_grad=True), torch.ones(2)
        loss = (weight * x).sum()
        write(x)
        return x._version, error_of(loss.backward)

    def in_inference_mode(x):
        with torch.inference_mode():
            nn.functional.dropout(x, inplace=True)

    return [
        train(lambda x: x.add_(1)),
        train(lambda x: torch._foreach_add_([x], 1)),
        train(lambda x: torch.unbind_copy(torch.ones(1, 2), out=[x])),
        train(in_inference_mode),
    ]


@program
def views_made_in_inference_mode():
    x = torch.ones(2, 3)
    with torch.inference_mode():
        views = x.reshape(6), x.chunk(2), x.T, x.contiguous(), x.detach(), x.data
        made = torch.ones(2)
        views[0].mul_(2)
    return x, views, made.detach(), made.data, made.reshape(2, 1), error_of(lambda: made.add_(1))


@program
def composite_operators_under_autocast():
    x = torch.randn(1, 2, 4)
    layer, lstm = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True).eval(), nn.GRU(4, 4)
    with torch.inference_mode(), torch.autocast("cpu"):
        inferred = torch.einsum("bij,bkj->bik", x, x), lstm(x)
    with torch.no_grad(), torch.autocast("cpu"):
        return inferred, layer(x), torch.cdist(x, x, compute_mode="use_mm_for_euclid_dist")


@program
def attention_on_its_fast_path():
    attention, x = nn.MultiheadAttention(4, 2, batch_first=True).eval(), torch.randn(2, 3, 4)
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), 1).eval()
    padding = torch.tensor([[False, False, True], [False, False, False]])
    with torch.no_grad():
        return attention(x, x, x), encoder(x), encoder(x, src_key_padding_mask=padding)


@program
def function_transforms():
    func, x = torch.func, torch.randn(3)

    def f(x):
        y = x.clone()
        y[0].mul_(2)
        return (y.sin() * x).sum()

    a = complex_matrix()
    return [
        each.tolist()
        for each in (
            func.grad(f)(x),
            func.hessian(f)(x),
            func.vmap(func.grad(f))(torch.randn(2, 3)),
            func.functionalize(f)(x),
            func.jvp(torch.linalg.pinv, (a,), (a,))[1],
            func.vmap(lambda end: torch.linspace(0, end, 3))(x),
        )
    ]


@program
def numbers_and_generators():
    x, generator = torch.ones(2, dtype=torch.float16), torch.Generator().manual_seed(1)
    return (
        (x * 1e-7, x[0] + 2.5, x.int() / 2, x > 70000, 2**x, x.where(x > 1, 3)),
        torch.full((1,), 2**63 - (torch.__version__ < "2.9"), dtype=torch.uint64),
        torch.tensor([1], dtype=torch.uint64) * 2**63,
        torch.rand(2, generator=generator),
        generator.get_state(),
    )


@program
def matrix_rank_writes_its_result():
    x, out = torch.eye(2, requires_grad=True), torch.zeros((), dtype=torch.int64)
    assert torch.linalg.matrix_rank(x, out=out).item() == 2
    return out


@program
def a_warning_names_the_programs_line():
    return torch.add(torch.ones(2), 1, out=torch.ones(3))


class Tagged(torch.Tensor):
    pass


class Labelled(torch.Tensor):
    def __new__(cls, data, label):
        made = super().__new__(cls, data)
        made.label = label
        return made


@program
def subclasses_are_constructed():
    x = torch.ones(2, requires_grad=True)
    made = Tagged([1.0]), Tagged(x), Tagged(), Tagged(3).zero_(), Labelled([2.0], "a")
    unusual = Tagged([float("inf")]), Tagged(np.ones(2)), Tagged(torch.ones(2).storage())
    others = x.as_subclass(Tagged), nn.Parameter(made[0]), torch.Tensor([1]), made[0] + 1
    copies = copy.copy(made[0]), pickle.loads(pickle.dumps(made[0]))
    return made + unusual, others, copies, error_of(lambda: Tagged("text")), nn.LazyLinear(1)(x)


@program
def torch_function_is_called_no_more_often():
    calls = []

    class Logged(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            calls.append(function.__name__)
            return super().__torch_function__(function, types, args, kwargs)

    class Logging(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            calls.append(function.__name__)
            return function(*args, **(kwargs or {}))

    x = torch.ones(2, requires_grad=True)
    (x * torch.ones(2).as_subclass(Logged)).as_subclass(torch.Tensor).sum().backward()
    with Logging():
        torch.Tensor([1.0])
    return calls, type(x.grad).__name__


@program
def a_subclass_with_its_own_dispatch():
    from torch.testing._internal.two_tensor import TwoTensor

    pair = TwoTensor(torch.ones(2), torch.zeros(2))
    pair.add_(1).view(1, 2).mul_(2)
    torch._foreach_add_([pair], 1)
    jagged = torch.nested.nested_tensor([torch.ones(1, 2), torch.ones(2, 2)], layout=torch.jagged)
    return pair._version, pair.a, pair.b, (jagged * 2).values(), jagged.dim()


@program
def other_modes():
    from torch._subclasses import FakeTensorMode
    from torch.fx.experimental.proxy_tensor import make_fx
    from torch.utils._python_dispatch import TorchDispatchMode

    class Rewriting(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            if op is torch.ops.aten.add_.Tensor:
                torch._foreach_add_([args[0]], args[1])
                return args[0]
            return op(*args, **(kwargs or {}))

    x = torch.ones(2)
    with Rewriting():
        x.add_(1)
    with FakeTensorMode():
        fake = torch.ones(2, 3).T.reshape(6)
    return x, fake.shape, str(fake.device), make_fx(lambda x: x.sin().add_(1))(x).code


@program
def checkpoints_and_torchscript():
    from torch.utils.checkpoint import checkpoint

    model, x = nn.Sequential(nn.Linear(2, 2), nn.Dropout()), torch.ones(4, 2, requires_grad=True)
    for reentrant in True, False:
        checkpoint(model, x, use_reentrant=reentrant).sum().backward()
    if not hasattr(torch.jit, "trace"):
        return x.grad
    traced = torch.jit.trace(lambda x: (x * 2).reshape(x.shape[1], -1).sin(), x)
    return x.grad, traced.code, traced(torch.ones(2, 3))


@program
def sparse_and_quantized_tensors():
    embedding = nn.Embedding(3, 2, sparse=True)
    embedding(torch.tensor([1, 1])).sum().backward()
    x = torch.eye(2)
    quantized = torch.quantize_per_tensor(x, 0.5, 0, torch.quint8)
    added = torch.ops.quantized.add(quantized, quantized, 0.5, 0)
    return embedding.weight.grad.to_dense(), x.to_sparse_csr() @ x, added.dequantize()


@program
def the_profiler_inference_tensors_and_subclasses_with_both_overrides():
    calls = []

    class Both(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            calls.append(function)
            return torch._C._disabled_torch_function_impl(function, types, args, kwargs or {})

        @classmethod
        def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
            return torch.ones(1)

    with torch.inference_mode():
        made = torch.ones(2)
    with torch.profiler.profile() as profile:
        made.sin(), made.neg().log().nan_to_num()
    both = torch.Tensor._make_wrapper_subclass(Both, (1,))
    with torch._C.DisableTorchFunctionSubclass():
        product = torch.ones(1, requires_grad=True) * both
    product.backward()
    return sorted(event.name for event in profile.events()), made.sum()._version, calls


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_a_program(check, function):
    check(function)


@pytest.mark.parametrize("kind", ["SGD", "Adam", "AdamW", "Adagrad"])
@pytest.mark.parametrize("way", ["foreach", "fused"])
def test_an_optimizer(check, kind, way):
    def train():
        model, scaler = nn.Linear(3, 2), torch.amp.GradScaler("cpu")
        optimizer = getattr(torch.optim, kind)(model.parameters(), lr=0.1, **{way: True})
        for _ in range(2):
            optimizer.zero_grad(set_to_none=False)
            scaler.scale(model(torch.randn(4, 3)).square().sum()).backward()
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(model.parameters(), 1, foreach=True)
            scaler.step(optimizer)
            scaler.update()
        state = [list(each.values()) for each in optimizer.state.values()]
        return [(each, each.grad) for each in model.parameters()], state

    check(train)


@pytest.fixture(scope="module")
def custom():
    """Define operators whose kernels call other operators, in both ways."""

    def gram(x):
        torch.ones(1).std()  # warns
        return x.mH @ x

    def double(x):
        x.mul_(2)

    library = torch.library.Library("unchanged", "FRAGMENT")
    for name, schema, kernel, writes in [
        ("gram", "(Tensor x) -> Tensor", gram, []),
        ("double", "(Tensor(a!) x) -> ()", double, ["x"]),
        ("make", "(int size) -> Tensor", lambda size: torch.ones(size).add_(1), []),
    ]:
        library.define(f"library_{name}{schema}")
        library.impl(f"library_{name}", kernel, "CompositeExplicitAutograd")
        torch.library.custom_op(f"unchanged::op_{name}", kernel, mutates_args=writes, schema=schema)
    yield lambda kind, name: getattr(torch.ops.unchanged, f"{kind}_{name}")
    del library


@pytest.mark.parametrize("kind", ["library", "op"])
def test_a_custom_operator(check, custom, kind):
    def call():
        gram, x, written = custom(kind, "gram"), torch.eye(2, requires_grad=True), torch.ones(2)
        custom(kind, "double")(written)
        with torch.autocast("cpu"):
            cast = gram(torch.eye(2))
        if kind == "library":  # autograd records what its kernel does
            gram(x).sum().backward()
        failure = error_of(lambda: gram(torch.ones(2)))
        return gram(complex_matrix()), written, cast, str(x.grad), failure, custom(kind, "make")(2)

    check(call)


@pytest.mark.parametrize("first", ["import torch._dynamo", ""])
def test_the_compiler_is_not_imported_and_still_compiles_a_subclasses_constructor(first):
    done = run_python(f"""
        import sys, torch, switchboard
        {first}
        before = set(sys.modules)
        board = switchboard.default()
        board.attach("torch")
        board.register("torch.op", switchboard.ALL, lambda event: torch.ones(1).cos())
        x = torch.ones(2, requires_grad=True)
        x.sum().backward()
        print([name for name in set(sys.modules) - before if name.startswith(("torch", "sympy"))])

        class Tagged(torch.Tensor):
            pass

        class Made(torch.Tensor):
            def __new__(cls, data):
                return torch.Tensor.__new__(cls, data)

        graphs = []
        for kind in Tagged, Made:
            compiled = torch.compile(
                lambda x: kind(x.sin()) + 1, backend=lambda g, _: graphs.append(g) or g
            )
            print(type(compiled(x.detach())).__name__, len(graphs))
    """)
    assert done.stdout.splitlines() == ["[]", "Tagged 1", "Made 2"]
