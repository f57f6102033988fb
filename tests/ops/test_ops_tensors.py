"""These tests cover tensors and dtypes, with the real NumPy and PyTorch."""

import weakref

import numpy as np
import pytest

from switchboard import ArgumentTypeError, ArgumentValueError
from switchboard.ops import DType, Tensor

LAYOUTS = {
    "contiguous": lambda xp, x: x,
    "transposed": lambda xp, x: x.T,
    "sliced": lambda xp, x: x[1::2, 1:5:3],
    "broadcast": lambda xp, x: xp.broadcast_to(x[1], (3, 6)),
    "scalar": lambda xp, x: x[1:2, 2:3].reshape(()),
    "empty": lambda xp, x: x[:0],
}


def grid(xp):
    return xp.arange(24, dtype=xp.float32).reshape(4, 6)


def address(tensor):
    return tensor.ctypes.data if isinstance(tensor, np.ndarray) else tensor.data_ptr()


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_c_reads_any_layout_and_answers_in_the_callers_library(demo, xp, layout):
    x = LAYOUTS[layout](xp, grid(xp))
    y = demo["demo::scale"](x, factor=3.0)
    assert type(y) is type(x) and y.shape == x.shape and y.tolist() == (x * 3).tolist()
    assert demo["demo::echo"]([x])[0] is x
    if layout != "empty":
        view = demo["demo::rebuild"](x)
        assert view.tolist() == x.tolist()
        assert demo["demo::address"](x) == address(view) == address(x)
        assert address(y) % 256 == 0


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f8", "c16", ">f4", "M8[s]"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_array_that_is_read_directly_is_as_numpy_exports_it(demo, layout, dtype):
    def seen(x):
        try:
            view = np.from_dlpack(demo["demo::rebuild"](x))
        except ArgumentValueError as error:
            return str(error)
        strides = x.size and view.strides
        return view.dtype, view.shape, strides, view.tolist(), demo["demo::is_read_only"](x)

    x = LAYOUTS[layout](np, grid(np).astype(dtype))
    assert seen(x) == seen(x) == seen(x.view(type("Subclass", (np.ndarray,), {})))


def test_c_writes_in_place(demo, xp):
    x, expected = grid(xp), grid(xp)
    expected[::2, 1] = -1
    assert demo["demo::fill"](x[::2, 1], -1) is None
    assert x.tolist() == expected.tolist()


def test_negative_strides(demo):
    x = grid(np)[::-1, ::-2]
    assert demo["demo::scale"](x).tolist() == (x * 2).tolist()
    assert demo["demo::flip"](x[0]).tolist() == x[0, ::-1].tolist()


def test_read_only_memory_stays_so(demo):
    x = np.frombuffer(bytes(16), np.float32)
    assert demo["demo::is_read_only"](x) and not demo["demo::is_read_only"](x.copy())
    assert not demo["demo::flip"](x).flags.writeable
    with pytest.raises(ArgumentValueError, match="demo::fill: argument 'x' is read-only"):
        demo["demo::fill"](x, 1)
    with pytest.raises(BufferError, match="read-only"):
        demo["demo::own"](read_only=True).__dlpack__()


def test_a_view_keeps_its_base_alive(demo, xp):
    x = grid(xp)
    view, alive = demo["demo::rebuild"](x), weakref.ref(x)
    del x
    assert alive() is not None and view[3, 5] == 23
    del view
    assert alive() is None


def test_a_long_chain_of_views_is_freed_without_recursion(demo):
    x = demo["demo::own"](np.float32)
    for _ in range(50_000):
        x = demo["demo::flip"](x)
    assert x.tolist() == [1, 2, 3]
    del x
    assert demo["demo::live"]() == (0, 0)


def test_without_a_library_among_the_arguments_a_tensor_is_our_own(demo, xp):
    ours = demo["demo::own"]()
    assert type(ours) is Tensor and demo["demo::echo"](ours) is ours
    assert (ours.shape, ours.strides, str(ours.dtype), ours.readonly) == ((3,), (1,), "float32", 0)
    theirs = xp.from_dlpack(ours)
    assert address(theirs) == address(np.asarray(ours)) == demo["demo::address"](ours)
    assert address(np.array(ours)) != address(theirs)
    del ours
    assert theirs.tolist() == [1, 2, 3] and demo["demo::live"]() == (1, 0)
    del theirs
    assert demo["demo::live"]() == (0, 0)


def test_what_the_library_cannot_hold_stays_our_own(demo, torch):
    assert demo["demo::own"](np.float32, device=2).__dlpack_device__() == (2, 0)
    assert type(demo["demo::own"](torch.float32, device=99)) is Tensor
    assert type(demo["demo::own"](torch.float32, read_only=True)) is Tensor
    assert np.asarray(demo["demo::flip"](torch.arange(3.0))).tolist() == [2, 1, 0]
    _, tensor, dtype = demo["demo::rebuild"]([np.int8, torch.ones(1).bfloat16(), torch.bfloat16])
    assert tensor.dtype == dtype == DType.named("bfloat16")


def test_python_gets_what_c_made_in_the_callers_library(demo, xp):
    demo.impl("a::f", lambda both: (type(both[0]).__module__, both[0] + both[1].add(0)))
    module, result = demo["demo::pass_own"]("a::f", like=xp.float32)
    assert module == xp.__name__ and result.tolist() == [8, 9, 10]
    tensor, _ = demo["demo::pass_own"]("demo::echo", like=xp.float32)
    assert type(tensor) is type(result)


def test_a_subclass_is_shared_too(demo, torch):
    parameter = torch.nn.Parameter(grid(torch), requires_grad=False)
    assert demo["demo::address"](parameter) == address(parameter)
    assert type(demo["demo::scale"](parameter)) is torch.Tensor


def test_a_producer_from_before_dlpack_1(demo):
    class Old:
        def __dlpack__(self, stream=None):
            return demo["demo::own"]().__dlpack__()

    assert np.asarray(demo["demo::scale"](Old())).tolist() == [2, 4, 6]


@pytest.mark.parametrize("name", ["bool", "uint8", "int64", "float16", "float64", "complex64"])
def test_dtypes(demo, xp, name):
    dtype, ours = getattr(xp, name), DType.named(name)
    assert demo["demo::dtype_numbers"](dtype) == (ours.code, ours.bits, 1)
    assert demo["demo::rebuild"](dtype) == dtype
    zeros = demo["demo::zeros"]([2, 1], dtype)
    assert zeros.dtype == dtype and zeros.tolist() == [[0], [0]]


@pytest.mark.parametrize(
    "name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu", "float4_e2m1fn_x2"]
)
def test_our_numbers_for_rare_dtypes_are_pytorchs(demo, torch, name):
    assert demo["demo::zeros"]([2], getattr(torch, name)).dtype == getattr(torch, name)


def test_a_bad_dtype_is_refused():
    with pytest.raises(ArgumentValueError, match="did you mean 'float32'"):
        DType.named("flaot32")
    with pytest.raises(ArgumentValueError, match="bits is 0 to 255, not 256"):
        DType(2, 256, 1)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda torch: np.zeros(2, ">f4"), "byte order"),
        (lambda torch: np.array(["a"]), "dtypes"),
        (lambda torch: np.frombuffer(bytes(9), "f4", offset=1), "not aligned"),
        (lambda torch: np.ma.array([1.0], mask=[True]), "mask would be lost"),
        (lambda torch: torch.ones(1, requires_grad=True), "detach"),
        (lambda torch: torch.ones(1).to_sparse(), "strided"),
        (lambda torch: torch.tensor([1j]).conj(), "conjugate"),
        (lambda torch: torch.tensor([1j]).conj().imag, "negative bit"),
        (lambda torch: torch.ones(1, device="meta"), "meta"),
        (lambda torch: torch._efficientzerotensor(3), "no memory"),
        (lambda torch: type("Fake", (), {"__dlpack__": lambda *_, **__: 1})(), "no DLPack capsule"),
    ],
)
def test_a_tensor_that_cannot_be_shared_says_why(demo, torch, make, cause):
    with pytest.raises(ArgumentValueError, match=f"^demo::scale: argument 'x' cannot .*{cause}"):
        demo["demo::scale"].for_key("CPU")(make(torch))


def test_c_may_refuse_a_dtype(demo, xp):
    with pytest.raises(ArgumentTypeError, match="demo::scale: argument 'x' must be float32"):
        demo["demo::scale"](xp.zeros(1, dtype=xp.int8))


@pytest.mark.parametrize(
    ("shape", "error", "message"),
    [
        ([2, -1], ArgumentValueError, "size -1 on axis 1"),
        ([2**40, 2**40], ArgumentValueError, "does not fit in 64 bits"),
        ([2**57], MemoryError, f"no memory for a tensor of {2**59} bytes"),
    ],
)
def test_an_impossible_shape(demo, shape, error, message):
    with pytest.raises(error, match=f"^demo::zeros: .*{message}"):
        demo["demo::zeros"](shape)
