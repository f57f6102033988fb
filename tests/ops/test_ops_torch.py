"""Operators keep PyTorch's rules for storage, and for the version that autograd checks."""

import numpy as np
import pytest

from switchboard import ArgumentValueError
from switchboard.ops import OperatorError, Tensor

torch = pytest.importorskip("torch")


@pytest.fixture(params=["C", "Python"])
def writers(request, demo):
    """The Python implementations write, if at all, where PyTorch does not see it."""
    if request.param == "Python":
        demo.impl("demo::fill", lambda x, value: x.detach().numpy().fill(value), key="CPU")
        demo.impl("demo::write_some", lambda all, pair, out: all.clear(), key="CPU")
        demo.impl("demo::write_and_fail", fail, key="CPU")
    return demo


def fail(kind, message, x):
    raise OperatorError(message)


def versions(*tensors):
    return [tensor._version for tensor in tensors]


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: torch.nn.Parameter(x, False)])
@pytest.mark.parametrize(("size", "cause"), [(0, "no memory"), (4, "4 bytes"), (43, "43 bytes")])
def test_a_view_must_fit_in_its_storage(demo, wrap, size, cause):
    view = wrap(torch.ones(3, 4)[1:, ::2].T)
    view.untyped_storage().resize_(size)
    with pytest.raises(ArgumentValueError, match=f"argument 'x' cannot be shared.*{cause}"):
        demo["demo::scale"](view)
    assert demo["demo::scale"](torch.empty(0).set_(view.untyped_storage(), 0, (0,))).numel() == 0
    view.untyped_storage().resize_(44)
    demo["demo::fill"](view, 2)
    assert view.tolist() == [[2, 2], [2, 2]]


@pytest.mark.filterwarnings("ignore:.*data pointer")
def test_a_view_of_a_tensor_that_never_had_memory_is_refused(demo):
    fake = torch._subclasses.FakeTensorMode().from_tensor(torch.ones(8))
    for tensor in (torch._efficientzerotensor(8), fake):
        with pytest.raises(ArgumentValueError, match="cannot be shared"):
            demo["demo::scale"](tensor[2:])
    with pytest.raises(ArgumentValueError, match="cannot be shared"):
        torch.func.functionalize(lambda x: demo["demo::scale"](x[2:]))(torch.ones(8))


@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8, torch.int64])
def test_a_view_from_c_shares_the_storage_and_the_version(demo, dtype):
    x = torch.arange(8.0)
    view = demo["demo::reinterpret"](x[1:], dtype, skip=4)
    x.untyped_storage().resize_(1 << 20)
    assert view.data_ptr() == x[2:].data_ptr() and view.equal(x[2:].view(dtype))
    view.zero_()
    assert (x._version, x.sum()) == (1, 1)
    x.untyped_storage().resize_(0)
    with pytest.raises(ArgumentValueError, match="no memory"):
        demo["demo::address"](view)


def test_a_view_that_starts_between_elements(demo):
    x = torch.zeros(9, dtype=torch.uint8)
    assert demo["demo::reinterpret"](x, torch.int16, skip=1).data_ptr() == x.data_ptr() + 1


def test_a_view_that_stays_our_own_follows_its_base(writers):
    x = torch.arange(4.0)
    flipped = writers["demo::flip"](x)
    assert type(flipped) is Tensor
    writers["demo::write_some"]([flipped], (x, None), out=None)
    assert x._version == 1
    assert writers["demo::flip"](flipped).untyped_storage() is x.untyped_storage()
    x.untyped_storage().resize_(0)
    with pytest.raises(ArgumentValueError, match="freed or resized"):
        writers["demo::scale"](flipped)
    with pytest.raises(BufferError, match="freed or resized"):
        np.from_dlpack(flipped)


def test_a_long_chain_of_views_is_freed(demo):
    x = demo["demo::own"](torch.float32)
    for _ in range(20_000):
        x = demo["demo::rebuild"](x)
    assert x.tolist() == [1, 2, 3]
    del x
    assert demo["demo::live"]() == (0, 0)


def test_autograd_notices_a_write(writers):
    weight, x = torch.ones(2, requires_grad=True), torch.ones(2)
    loss = (weight * x).sum()
    writers["demo::fill"](x[1:], 100)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_only_what_the_schema_marks_counts_as_written(writers):
    a, b, read, c, out = tensors = [torch.ones(1) for _ in range(5)]
    writers["demo::write_some"]((a, np.ones(1), b), [read, c], out=out)
    assert versions(*tensors) == [1, 1, 0, 1, 1]
    writers["demo::write_some"]([], (np.frombuffer(bytes(8)), None), out=a)
    assert versions(*tensors) == [2, 1, 0, 1, 1]


def test_a_call_that_fails_may_have_written(writers):
    x = torch.ones(1)
    with pytest.raises(OperatorError, match="halfway"):
        writers["demo::write_and_fail"](0, "halfway", x)
    assert x._version == 1


def test_a_call_that_is_refused_has_not_written(demo):
    x, leaf = torch.ones(1), torch.ones(1, requires_grad=True)
    with pytest.raises(ArgumentValueError, match=r"'pair'\[1\] is read-only"):
        demo["demo::write_some"]([x], (x, np.frombuffer(bytes(8))), out=None)
    with pytest.raises(ArgumentValueError, match="require gradient"):
        demo["demo::write_some"]([x], (x, None), out=leaf)
    assert versions(x, leaf) == [0, 0]


def test_methods_constructors_and_calls_from_c_count_writes(demo):
    @demo.define_class("a::Writer(Tensor! x)", methods=["write(Tensor x, Tensor! out)"])
    class Writer:
        def __init__(self, x): ...
        def write(self, x, out): ...

    x, out = torch.ones(1), torch.ones(1)
    Writer(out).write(x, out)
    demo.classes["demo::Counter"]().write(x, out)
    demo["demo::call"]("demo::fill", out, 1)
    assert versions(x, out) == [0, 4]


def test_inference_mode(writers):
    normal = torch.ones(2)
    with torch.inference_mode():
        inferred = torch.ones(2)
        for x in (normal, inferred):
            writers["demo::fill"](writers["demo::rebuild"](x)[:1], 2)
    writers["demo::fill"](writers["demo::rebuild"](inferred)[1:], 3)
    assert (normal.tolist(), normal._version, inferred.tolist()) == ([2, 1], 1, [2, 3])


@pytest.mark.slow_native
def test_a_write_that_pytorch_has_counted_is_not_counted_again(ops):
    ops.impl("a::exp_(Tensor(a!) x) -> Tensor(a!)", lambda x: x.exp_())
    leaf = torch.zeros(1, requires_grad=True)
    result = ops["a::exp_"](leaf * 2)
    result.backward()
    assert (result._version, leaf.grad) == (1, 2)
    assert torch.vmap(ops["a::exp_"])(torch.zeros(2, 1)).tolist() == [[1], [1]]
    assert torch.func.grad(lambda x: ops["a::exp_"](x * 2))(torch.tensor(0.0)) == 2


def test_python_may_fill_a_parameter_that_has_no_data_yet(ops):
    ops.impl("a::create(Tensor! x)", lambda x: x.materialize((3,)))
    parameter = torch.nn.UninitializedParameter()
    ops["a::create"](parameter)
    assert parameter.shape == (3,)
