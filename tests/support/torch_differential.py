"""Run PyTorch's own samples of its operators (OpInfo) with and without a listener, and compare.

    python tests/support/torch_differential.py WAY[,WAY...] [OPERATOR ...]

It prints a JSON line for each operator. Give it a process of its own, because importing the
samples changes PyTorch's global settings. To test another way of listening, add it to `WAYS`.

The ways are a listener on `torch`, one on `libtorch`, the NaN finder (`nonfinite`), and a watched
`model`. The suite's sample has the operators that are easiest to disturb, and a seeded choice of
others. Each runs in `float32`, `complex128` and `int64`: forward, in place, with `out=`, backward
once and twice, in forward mode, on lazily conjugated or negated inputs, under `vmap`,
`inference_mode` and autocast, and on inputs that must fail. Values are compared bit for bit, and so
are errors, warnings, versions, strides, aliasing and the random state.
"""

import json
import random
import sys
import warnings
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch.autograd import forward_ad
from torch.testing._internal import common_methods_invocations as opinfo
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

import switchboard
from switchboard.tools.watch import Watcher

DTYPES = torch.float32, torch.complex128, torch.int64
SEED = 1
MODEL = torch.nn.Linear(1, 1)


# Ways of listening. Each gives a list that grows as operators are heard.


@contextmanager
def through_source(name, *domains):
    board, heard = switchboard.default(), []
    board.attach(name)

    def hear(event):
        asked = [event.data.args, event.data.kwargs, event.result] if name == "torch" else []
        heard.append(len(asked))

    with board.subscriber("listener") as tool:
        for domain in domains:
            tool.register(f"{name}.{domain}", switchboard.ALL, hear)
        yield heard


@contextmanager
def through_watcher(finds_nonfinite):
    """Watch as `switchboard watch` does, with `--nonfinite` or a model. Findings are no error."""
    board, heard = switchboard.default(), []
    errors = board.stats().errors
    with Watcher() as watcher:
        if finds_nonfinite:
            watcher.watch_nonfinite()
        else:
            watcher.watch(MODEL, name="model", gradients=True)
        finders, sweeps = [each.finder for each in watcher._nonfinite], watcher._sweeps
        yield heard
        heard += [None] * (finders[0].operators if finders else sweeps.operations)
    assert board.stats().errors == errors
    assert not [gap for each in finders for gap in each.gaps() if "raised an error" in gap]


@contextmanager
def through_bare_mode():
    """It does change results, which shows that the comparison can fail."""
    heard = []

    class Bare(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            heard.append(None)
            return op(*args, **(kwargs or {}))

    with Bare():
        yield heard


WAYS = {
    "torch": partial(through_source, "torch", "op"),
    "libtorch": partial(through_source, "libtorch", "op", "inputs", "module", "memory"),
    "nonfinite": partial(through_watcher, True),
    "model": partial(through_watcher, False),
    "bare-mode": through_bare_mode,
}


# Ways to call an operator. Each takes the OpInfo and a sample's (args, kwargs).


def tensors_in(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def noise_like(tensor):
    """`randn_like` would depend on the strides."""
    if tensor.layout != torch.strided:
        return tensor.detach()
    return torch.randn(tensor.shape, dtype=tensor.dtype)


def forward(info, args, kwargs):
    return info.op(*args, **kwargs)


def in_place(info, args, kwargs):
    return info.inplace_variant(*args, **kwargs)


def out(info, args, kwargs):
    result = info.op(*args, **kwargs)
    outputs = tree_map_only(torch.Tensor, torch.zeros_like, result)
    outputs = outputs if isinstance(outputs, torch.Tensor | list) else tuple(outputs)
    return info.op(*args, **kwargs, out=outputs), outputs


def backward(info, args, kwargs, create_graph=False):
    inputs = [each for each in tensors_in((args, kwargs)) if each.requires_grad]
    return gradients(info.op(*args, **kwargs), inputs, create_graph)


def gradients(result, inputs, create_graph=False):
    outputs = [each for each in tensors_in(result) if each.requires_grad]
    seeds = [noise_like(each) for each in outputs]
    return torch.autograd.grad(outputs, inputs, seeds, allow_unused=True, create_graph=create_graph)


def double_backward(info, args, kwargs):
    inputs = [each for each in tensors_in((args, kwargs)) if each.requires_grad]
    return gradients(backward(info, args, kwargs, create_graph=True), inputs)


def tangents(info, args, kwargs):
    def dual(tensor):
        if not tensor.requires_grad:
            return tensor
        return forward_ad.make_dual(tensor.detach(), noise_like(tensor))

    with forward_ad.dual_level():
        result = forward(info, *tree_map_only(torch.Tensor, dual, (args, kwargs)))
        return [tuple(forward_ad.unpack_dual(each)) for each in tensors_in(result)]


def lazy(info, args, kwargs):
    def view(tensor):
        if tensor.is_complex():
            return tensor.conj_physical().conj()
        return torch._neg_view(-tensor) if tensor.is_floating_point() else tensor

    return forward(info, *tree_map_only(torch.Tensor, view, (args, kwargs)))


def vmap(info, args, kwargs):
    def call(first):
        return tensors_in(info.op(first, *args[1:], **kwargs))

    batch = tree_map_only(torch.Tensor, lambda tensor: torch.stack([tensor, tensor]), args[0])
    return torch.vmap(call, randomness="different")(batch)


def under(context, call):
    def run(info, args, kwargs):
        with context():
            return call(info, args, kwargs)

    return run


class Variant(NamedTuple):
    call: object
    applies: object = lambda info: True
    dtypes: tuple = DTYPES[:2]
    requires_grad: bool = False


def has_in_place(info):
    return info.inplace_variant is not None


def has_gradient(info):
    return info.supports_autograd


VARIANTS = {
    "forward": Variant(forward, dtypes=DTYPES),
    "in-place": Variant(in_place, has_in_place, DTYPES),
    "out": Variant(out, lambda info: info.supports_out),
    "with grad": Variant(forward, has_gradient, requires_grad=True),
    "backward": Variant(backward, has_gradient, requires_grad=True),
    "double backward": Variant(double_backward, has_gradient, requires_grad=True),
    "forward AD": Variant(tangents, lambda info: info.supports_forward_ad, requires_grad=True),
    "lazy inputs": Variant(lazy),
    "vmap": Variant(vmap),
    "inference": Variant(under(torch.inference_mode, forward)),
    "inference in-place": Variant(under(torch.inference_mode, in_place), has_in_place),
    "autocast": Variant(under(partial(torch.autocast, "cpu"), forward), dtypes=DTYPES[:1]),
    "inference autocast": Variant(
        under(torch.inference_mode, under(partial(torch.autocast, "cpu"), forward)),
        dtypes=DTYPES[:1],
    ),
    "errors": Variant(forward, lambda info: info.error_inputs_func is not None, (None,)),
}


# Observing and comparing


def observe(call, info, sample):
    """Return what a program can tell of a call, by aspect. Values are copied later, unheard."""
    args, kwargs = (sample.input, *sample.args), sample.kwargs
    torch.default_generator.manual_seed(SEED)
    result = error = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call(info, args, kwargs)
        except Exception as raised:
            error = type(raised), str(raised)
    return {
        "errors": error,
        "warnings": [(w.category, str(w.message), w.filename, w.lineno) for w in caught],
        "random state": torch.default_generator.get_state().numpy,
        "arguments": tree_leaves((args, kwargs)),
        "results": tree_leaves(result),
    }


def versions(leaves):
    return [None if each.is_inference() else each._version for each in tensors_in(leaves)]


def describe(observed):
    results, arguments = observed.pop("results"), observed.pop("arguments")
    leaves = results + arguments
    tensors = tensors_in(leaves)
    dense = [each for each in tensors if each.layout == torch.strided and not each.is_nested]
    storages = [each.untyped_storage()._cdata for each in dense]
    return observed | {
        "random state": observed["random state"]().tobytes(),
        "types": [(t.dtype, t.layout, t.shape, t.requires_grad, t.is_inference()) for t in tensors],
        "strides": [(t.stride(), t.storage_offset(), t.is_conj(), t.is_neg()) for t in dense],
        "aliases": [list(map(storages.index, storages)), [t._is_view() for t in tensors]],
        "versions": versions(arguments),
        "versions of results": versions(results),
        "values": [
            each for each in leaves if isinstance(each, torch.Tensor | int | float | complex)
        ],
    }


def are_close(ours, theirs, tolerance):
    try:
        torch.testing.assert_close(ours, theirs, rtol=tolerance, atol=tolerance, equal_nan=True)
    except AssertionError:
        return False
    return True


def is_identical(ours, theirs):
    with suppress(AttributeError, RuntimeError):  # the quick way takes most dense tensors
        if ours.equal(theirs):
            return True
    return are_close(ours, theirs, 0)


def differing_aspects(plain, heard, has_values):
    if plain["errors"] != heard["errors"]:
        return ["errors"]
    if plain["types"] != heard["types"]:
        return ["types"]
    aspects = [key for key in plain if key != "values" and plain[key] != heard[key]]
    pairs = zip(plain["values"], heard["values"], strict=True)
    if has_values and not plain["errors"] and not all(is_identical(*pair) for pair in pairs):
        aspects.append(
            "rounding" if are_close(plain["values"], heard["values"], 1e-3) else "values"
        )
    return aspects


def samples_of(info, variant, dtype, limit):
    """Return the same samples at each call, in tensors of their own."""
    torch.default_generator.manual_seed(SEED)
    random.seed(SEED)
    np.random.seed(SEED)
    if dtype is None:
        samples = [each.sample_input for each in info.error_inputs_func(info, "cpu")]
    else:
        samples = list(info.sample_inputs_func(info, "cpu", dtype, variant.requires_grad))
    # With its default driver, lstsq differs from one plain run to the next.
    samples = [each for each in samples if each.kwargs.get("driver") != "gelsy"]
    if limit is None or len(samples) <= limit:
        return samples
    return random.Random(SEED).sample(samples, limit)


def compare(info, ways, limit, variants):
    """Return a row for each way: counts, and by variant the aspects in which a sample differs."""
    is_random = getattr(info, "has_nondeterministic_output", False)  # PyTorch 2.6 does not say
    has_values = not is_random and "empty" not in info.name
    rows = {
        way: {"way": way, "operator": info.full_name, "calls": 0, "events": 0, "differences": {}}
        for way in ways
    }
    for name in variants:
        variant = VARIANTS[name]
        supported = (
            info.supported_backward_dtypes if variant.requires_grad else info.supported_dtypes
        )
        for dtype in variant.dtypes if variant.applies(info) else ():
            if dtype is not None and dtype not in supported("cpu"):
                continue
            plain, _ = run(nullcontext, info, variant, dtype, limit)
            for way, row in rows.items():
                listened, heard = run(WAYS[way], info, variant, dtype, limit)
                row["calls"] += len(plain)
                row["events"] += len(heard)
                pairs = zip(plain, listened, strict=True)
                aspects = {each for pair in pairs for each in differing_aspects(*pair, has_values)}
                if aspects:
                    row["differences"][name] = sorted({*row["differences"].get(name, ()), *aspects})
    return rows.values()


def run(listening, info, variant, dtype, limit):
    samples = samples_of(info, variant, dtype, limit)
    with listening() as heard:
        observed = [observe(variant.call, info, sample) for sample in samples]
    return list(map(describe, observed)), heard


def all_operators():
    kinds = "unary", "binary", "pointwise", "reduce", "other"
    foreach = [info for kind in kinds for info in getattr(opinfo, f"foreach_{kind}_op_db")]
    for info in foreach:
        info.op = info.method_variant
    return {info.full_name: info for info in [*opinfo.op_db, *foreach]}


def sweep(ways, plan):
    """The plan's rows are an operator's name, a limit of samples or None, and variants."""
    torch.set_num_threads(1)
    torch.set_warn_always(True)  # or only the first of two runs would warn
    warnings.simplefilter("ignore")
    torch.func.jvp(torch.sin, (torch.ones(1),), (torch.ones(1),))  # the first use warns
    operators = all_operators()
    for name, limit, variants in plan:
        if name not in operators and torch.__version__ < "2.13":  # the plans are made for that
            continue
        for row in compare(operators[name], ways, limit, variants):
            print(json.dumps(row), flush=True)


def random_plan(count, limit):
    names = random.Random(SEED).sample(sorted(all_operators()), count)
    return [(name, limit, VARIANTS) for name in names]


def full_plan(names=()):
    return [(name, None, VARIANTS) for name in names or all_operators()]


if __name__ == "__main__":
    sweep(sys.argv[1].split(","), full_plan(sys.argv[2:]))
