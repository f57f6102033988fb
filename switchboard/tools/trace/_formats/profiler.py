"""This module puts the events of `torch.profiler` in our terms. Kineto writes its file.

The categories are those of Kineto's ActivityType.h, with the spellings that it had until 2022.
"""

import json
import re
import sys
from typing import Any, NamedTuple

from ..._lines import is_library

STEP = "ProfilerStep#"
"""The range that the profiler puts around each step has a name that begins so."""
FAMILY = "libtorch"
OPERATORS, RANGES, COLLECTIVES = "libtorch.op", "libtorch.range", "libtorch.collective"
MODULES, INPUTS, FRAMES = "libtorch.module", "libtorch.inputs", "python.function"
ROLES = {OPERATORS: "operator", RANGES: "range", COLLECTIVES: "collective", MODULES: "module"}
ROLES |= {INPUTS: "shapes", FRAMES: "frame", "libtorch.memory": "memory"}

_WORK = dict.fromkeys(["kernel", "Kernel", "mtia_ccp_events"], "kernel")
_WORK |= {"gpu_memcpy": "copy", "Memcpy": "copy", "gpu_memset": "fill", "Memset": "fill"}
_CALLS = re.compile(r"Runtime|(cuda|xpu|mtia|glow|privateuse1)_(runtime|driver)")
# These repeat what the host's events say, or describe the profiler itself.
_LEFT_OUT = {"gpu_user_annotation", "cuda_sync", "cuda_event", "cuda_profiler_range", "overhead"}
_LEFT_OUT |= {"external_correlation", "xpu_scope_profiler"}
_OWN_MARKS = "PyTorch Profiler (", "Iteration Start: ", "Record Window End"
_OLD_RANGES = STEP, "Optimizer.step#", "Optimizer.zero_grad#", "enumerate(DataLoader)#"
_COLLECTIVE = re.compile(r"([a-z]*ccl|gloo|mpi|ucc):\w")
_CALL_NAMES = {
    "sync": re.compile(r"(Device|Stream|Event|Ctx|Thread)Synchronize"),
    "copy": re.compile(r"Memcpy(?!Node)"),
    "fill": re.compile(r"Memset(?!Node)"),
    "launch": re.compile(r"GraphLaunch"),
}
_FRAME = re.compile(r"(.*)\((-?[0-9]{1,9})\): ", re.DOTALL)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+>$")
_LIBRARIES = {*sys.stdlib_module_names, "torch", "triton", "numpy"} - {"profile"}
_TYPES = {"float": "float32", "double": "float64", "Half": "float16", "long int": "int64"}
_TYPES |= {"long": "int64", "long long": "int64", "__int64": "int64", "int": "int32"}
_TYPES |= {"short int": "int16", "short": "int16", "signed char": "int8", "unsigned char": "uint8"}
_TYPES |= {"complex<float>": "complex64", "complex<double>": "complex128"}
_NO_TENSORS = "", "Scalar", "ScalarList", "GenericList"
_MAX_SHAPES = 500  # characters

# An event ends with the first brace that has the indentation of its own.
_EVENT = re.compile(
    r'(\{\s*"ph": "\w",\s*"cat": "\w+",(?: "s": "t",)?\s*"name": )'
    r'(?>"(.*?)"(?=,\s*"pid": ))(.*?\n  \})',
    re.DOTALL,
)
_NO_VALUE = re.compile(r'(?<=": )(-?(inf|nan)\b|(?=,))')


class Meaning(NamedTuple):
    role: str
    """This is one of the parser's ROLES."""
    domain: str = ""
    name: str = ""
    callback: str | None = None
    """A replay emits it on this callback, if any."""
    fields: dict[str, Any] = {}
    """The name stands for these arguments."""
    line: str = ""
    for_launch: str = ""


def titled(role: str, domain: str, name: str, callback: str, line: str = "") -> Meaning:
    return Meaning(role, domain, name, callback, {"message": name, "callback": callback}, line)


def _operator(category: str, name: str) -> Meaning:
    if _COLLECTIVE.match(name):
        return titled("operator", COLLECTIVES, name, "collective")
    if name.startswith("_compile.") and name.endswith("(dynamo_timed)"):
        return Meaning("range", "libtorch.compile", name)
    if category == "user_annotation" or name.startswith(_OLD_RANGES):
        return titled("range", RANGES, name, "range")
    is_group_call = name == "record_param_comms" or name.startswith("c10d::")
    return Meaning("group call" if is_group_call else "operator", OPERATORS, name, name)


def _frame(name: str) -> Meaning:
    """Return what a Python frame becomes.

    The profiler cuts `sys.path` off a file's name, so few libraries can be told by theirs.
    """
    if name.startswith("nn.Module: "):
        path = name.removeprefix("nn.Module: ")
        fields = {"path": path, "type": path.rpartition("_")[0], "callback": "forward"}
        return Meaning("module", MODULES, path, "forward", fields)
    line = ""
    if (found := _FRAME.match(name)) and not is_library(file := found[1]):
        is_generated = file.startswith("<") or "/torchinductor_" in file
        if not is_generated and file.partition("/")[0].removesuffix(".py") not in _LIBRARIES:
            line = f"{file}:{found[2]}"
    return titled("frame", FRAMES, _ADDRESS.sub(">", name), "span", line)


def parts_of_frame(name: str) -> tuple[str, int, str]:
    """Return the file, the line and the function of a frame that has a line."""
    found = _FRAME.match(name)
    assert found is not None
    return found[1], int(found[2]), name[found.end() :]


def _call(category: str, name: str) -> Meaning:
    """Return what a runtime's call becomes, unless it turns out to have launched a kernel."""
    own = next((each for each, pattern in _CALL_NAMES.items() if pattern.search(name)), None)
    for_launch = f',"call":{json.dumps(name)}'
    if own is None:
        domain = "hip.runtime" if name.startswith("hip") else category.replace("_", ".")
        return Meaning(
            "call", domain.replace("Runtime", "cuda.runtime"), name, for_launch=for_launch
        )
    fields = {"runtime": "cuda", "call": name} | ({"graph": True} if own == "launch" else {})
    role = "graph" if own == "launch" else "call"
    return Meaning(role, "device", own, own, fields, for_launch=for_launch)


def _work(kind: str, name: str) -> Meaning:
    fields: dict[str, Any] = {"runtime": "cuda"}
    if kind == "kernel":
        return Meaning("work", "device", name, None, fields | {"kernel": name}, for_launch=name)
    if kind == "fill":
        fields["fill"] = True
    elif found := re.search(r"([HDAP])to([HDAP])|Copy(H|D)\w*To(H|D)", name):
        source, destination = filter(None, found.groups())
        fields |= {"from_device": source != "H", "to_device": destination != "H"}
    return Meaning("work", "device", name, None, fields, for_launch=kind)


def meaning_of(phase: str, category: str, name: str) -> Meaning | None:
    """Return what the event becomes, or None if it is none of the profiler's."""
    if category in _LEFT_OUT:
        return Meaning("left out", name=category)
    if category in ("Trace", "") and name.startswith(_OWN_MARKS):
        return Meaning("left out", name="the profiler's own marks")
    if name in ("[memory]", "[Memory]"):
        return Meaning("memory", "libtorch.memory", "tensor memory")
    if phase != "X":
        return None
    if category in ("cpu_op", "Operator", "user_annotation"):
        return _operator(category, name)
    if category == "python_function":
        return _frame(name)
    if category in _WORK:
        return _work(_WORK[category], name)
    return _call(category, name) if _CALLS.fullmatch(category) else None


def _tensor(kind: str, sizes: Any) -> str:
    kind = kind.removeprefix("c10::")
    return f"{_TYPES.get(kind, kind.lower())}[{','.join(map(str, sizes))}]"


def shapes_of(types: Any, sizes: Any) -> str:
    """Spell an operator's inputs as a recording does. Of a list's tensors, the type is unknown."""
    if not isinstance(sizes, list):
        return ""
    if not isinstance(types, list):
        types = ["?" if each else "" for each in sizes]
    parts = []
    for kind, each in zip(map(str, types), sizes, strict=False):
        if kind == "TensorList" and isinstance(each, list):
            tensors = ", ".join(_tensor("?", one) for one in each if isinstance(one, list))
            parts.append(f"[{tensors or '?'}]")
        elif kind not in _NO_TENSORS and isinstance(each, list):
            parts.append(_tensor(kind, each))
    text = ", ".join(parts)
    return text if len(text) <= _MAX_SHAPES else f"{text[:_MAX_SHAPES]} ..."


def mend(text: str, start: int) -> tuple[str, int] | None:
    """Return the event that begins there as valid JSON, and its end, if it is laid out as Kineto's.

    Kineto writes a name without escaping it, `inf` for the bandwidth of a copy that took no time,
    and nothing for some empty values.
    """
    if not (found := _EVENT.match(text, start)) or "\n  {" in found[0]:
        return None
    return found[1] + json.dumps(found[2]) + _NO_VALUE.sub("null", found[3]), found.end()
