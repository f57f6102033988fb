"""Every function of the loader's table, against the real headers and through the layer."""

import re
from pathlib import Path

import pytest
from support import check_cpp, run_python, same_offsets

from switchboard._base import device_domain
from switchboard.sources.opencl import _layouts
from switchboard.sources.opencl._functions import FUNCTIONS

pytestmark = pytest.mark.pyopencl


def test_the_generated_declarations_fit_the_real_headers(system_headers):
    """Direct3D's functions are only placeholders on Linux, and 3.1 is newer than some headers."""
    header = Path("/usr/include/CL/cl_icd.h").read_text()
    lines = [
        "#define CL_TARGET_OPENCL_VERSION 300",
        "#include <CL/cl_icd.h>\n#include <switchboard_opencl.h>\n#include <type_traits>",
        "template <class T> constexpr int kind = std::is_pointer_v<T> ? 1 : "
        "2 * sizeof(T) + std::is_signed_v<T>;",
        "template <> constexpr int kind<void> = 0;",
        "template <class... T> struct types {};",
        "template <class R, class... A, class S, class... B>",
        "constexpr bool fits(R (*)(A...), types<S, B...>) "
        "{ return kind<R> == kind<S> && ((kind<A> == kind<B>) && ...); }",
        "static_assert(sizeof(cl_icd_dispatch) <= SB_OPENCL_FUNCTIONS * sizeof(void *));",
    ]
    known = [name for name in FUNCTIONS if re.search(rf"\b{name};", header)]
    for name in known:
        lines.append(f"static_assert(offsetof(cl_icd_dispatch, {name}) == SB_{name} * 8);")
        if not re.search("D3D|DX9", name):
            members = [re.findall(r"\w+", each)[-1] for each in FUNCTIONS[name][1:]]
            ours = [FUNCTIONS[name][0], *(f"decltype(sb_{name}_args::{m})" for m in members)]
            theirs = f"decltype(cl_icd_dispatch::{name})()"
            lines.append(f"static_assert(fits({theirs}, types<{', '.join(ours)}>()));")
    assert len(known) >= 149
    check_cpp(lines)


def test_python_and_c_agree_on_ids_and_payloads(system_headers, board):
    lines = ["#include <switchboard_opencl.h>"]
    for domain, prefix in (("opencl.resource", "SB_OPENCL"), ("device", "SB_DEVICE")):
        lines += [
            f"static_assert({prefix}_{c.name.upper()} == {c.id});" for c in board.domain(domain)
        ]
    lines += [f"static_assert(SB_{c.name} == {c.id});" for c in board.domain("opencl.runtime")]
    for name, layout in _layouts.runtime_layouts().items():
        lines += same_offsets(f"sb_{name}_args", layout)
    for layout in device_domain.LAYOUTS.values():
        lines += same_offsets(f"sb_device{layout.__name__.lower()}", layout)
    check_cpp([*lines, *same_offsets("sb_opencl_resource", _layouts.Resource)])


def test_every_function_is_forwarded_whole_and_reported(libraries):
    script = """
        import ctypes, sys, switchboard
        from switchboard.sources.opencl._layouts import runtime_layouts
        from switchboard.sources.opencl import _LAYER as LAYER
        loader, layer = ctypes.CDLL(sys.argv[1]), ctypes.CDLL(str(LAYER))
        loader.join.restype = ctypes.POINTER(ctypes.c_void_p)
        received, entries = (ctypes.c_uint64 * 14).in_dll(loader, "received"), ctypes.c_uint32()
        join = lambda size: loader.join(layer.clInitLayer, size, ctypes.byref(entries))
        assert join(149) and entries.value == 149
        table = join(200)
        assert entries.value == 150
        zeros = ctypes.create_string_buffer(4096)

        def call(id, layout):
            arguments = [
                n + 1 if ctype._type_ in tuple("iIlL") else ctypes.addressof(zeros) + 8 * n
                for n, (_, ctype) in enumerate(layout._fields_)
            ]
            function = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_uint64] * len(arguments))
            return arguments, function(table[id])(*arguments)

        layouts = runtime_layouts()
        for id, (name, layout) in enumerate(layouts.items()):
            arguments, result = call(id, layout)
            assert result == 77 or name == "clSVMFree" or "ExtensionFunctionAddress" in name
            for sent, got, (_, ctype) in zip(arguments, received, layout._fields_):
                assert sent == got % 256 ** ctypes.sizeof(ctype), name

        board, seen = switchboard.default(), []
        board.attach("opencl")
        board.register("opencl.runtime", "*", seen.append, site=switchboard.Site.EXIT)
        for id, layout in enumerate(layouts.values()):
            call(id, layout)
        assert board.flush() and [event.name for event in seen] == list(layouts)
        for event, layout in zip(seen, layouts.values()):
            assert list(event.data._asdict()) == [name for name, _ in layout._fields_]
            assert event.result == (None if event.name == "clSVMFree" else 77)
        assert all(join(150) for _ in range(6)) and not join(150)  # eight loaders at most
    """
    run_python(script, libraries("opencl_loader.c"))


def test_the_tools_constants_are_the_headers(system_headers):
    from switchboard.sources.opencl._api import CL, Status

    constants = {**CL.__members__, **Status.__members__}
    lines = ["#define CL_TARGET_OPENCL_VERSION 300", "#include <CL/cl.h>"]
    check_cpp(lines + [f"static_assert(CL_{k} == {v});" for k, v in constants.items()])
