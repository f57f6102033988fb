"""These tests cover loading libraries, and the header's ABI."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support import check_cpp, compile_library

import switchboard
from switchboard import ConflictError
from switchboard.ops import LibraryError, Registry, SchemaError

HEADER = Path(switchboard.get_include(), "switchboard_ops.h")

# Released: a line may be added here, but none may change.
LAYOUTS = {
    "sbo_dtype": (4, {"code": 0, "bits": 1, "lanes": 2}),
    "sbo_tensor": (48, {"data": 0, "device_type": 8, "device_id": 12, "ndim": 16, "dtype": 20,
                        "shape": 24, "strides": 32, "byte_offset": 40}),
    "sbo_class": (16, {"name": 0, "destructor": 8}),
    "sbo_value": (32, {"type": 0, "flags": 4, "integer": 8, "real": 8, "dtype": 8, "tensor": 8,
                       "str.data": 8, "str.size": 16, "list.items": 8, "list.count": 16,
                       "instance.cls": 8, "instance.state": 16, "owner": 24}),
    "sbo_manifest": (16, {"version": 0, "api_size": 4, "init": 8}),
    "sbo_library": (None, {"api": 0}),
    "sbo_scope": (None, {"api": 0, "keywords": 8, "keyword_count": 16}),
    "sbo_api": (None, {"version": 0, "size": 4}),
}  # fmt: skip
FUNCTIONS = [
    "void define(sbo_library *, const char *)",
    "void impl(sbo_library *, const char *, const char *, sbo_function, uint32_t)",
    "void define_class(sbo_library *, const sbo_class *, const char *, sbo_function, uint32_t)",
    "void method(sbo_library *, const sbo_class *, const char *, sbo_function, uint32_t)",
    "void refuse(sbo_library *, const char *)",
    "sbo_value fail(sbo_scope *, uint32_t, const char *)",
    "sbo_value str(sbo_scope *, const char *, size_t)",
    "sbo_value sequence(sbo_scope *, uint32_t, const sbo_value *, size_t)",
    "sbo_value new_tensor(sbo_scope *, sbo_dtype, int32_t, const int64_t *)",
    "sbo_value wrap_tensor(sbo_scope *, const sbo_tensor *, uint32_t, void (*)(void *), void *)",
    "sbo_value view(sbo_scope *, const sbo_tensor *, uint32_t, const sbo_value *)",
    "sbo_value new_instance(sbo_scope *, const sbo_class *, void *)",
    "sbo_value call(sbo_scope *, const char *, const char *, const sbo_value *, size_t, "
    "const char *const *, size_t)",
    "sbo_value copy(sbo_scope *, const sbo_value *)",
    "sbo_scope* open(const sbo_scope *)",
    "void close(sbo_scope *)",
]
CONSTANTS = (
    "ABI_VERSION=1 NONE=0 BOOL=1 INT=2 FLOAT=3 STR=4 DTYPE=5 LIST=6 TUPLE=7 TENSOR=8 INSTANCE=9 "
    "FAILURE=10 READ_ONLY=1 RUNTIME_ERROR=0 TYPE_ERROR=1 VALUE_ERROR=2 MEMORY_ERROR=3 CODE_INT=0 "
    "CODE_UINT=1 CODE_FLOAT=2 CODE_BFLOAT=4 CODE_COMPLEX=5 CODE_BOOL=6 CPU=1 CUDA=2 KEEP_GIL=1 "
    "STATIC=2"
)


def test_the_layout_is_as_released():
    facts = [f"SBO_{each.replace('=', ' == ')}" for each in CONSTANTS.split()]
    for name, (size, offsets) in LAYOUTS.items():
        facts += [f"sizeof({name}) == {size}"] * (size is not None)
        facts += [f"offsetof({name}, {field}) == {offset}" for field, offset in offsets.items()]
    for slot, function in enumerate(FUNCTIONS, 1):
        head, _, parameters = function.partition("(")
        result, name = head.split()
        facts.append(f"offsetof(sbo_api, {name}) == {8 * slot}")
        facts.append(f"std::is_same_v<decltype(sbo_api::{name}), {result} (*)({parameters}>")
    facts.append(
        "std::is_same_v<sbo_function, sbo_value (*)(sbo_scope*, const sbo_value*, size_t)>"
    )
    includes = ["#include <type_traits>", "#include <switchboard_ops.h>"]
    check_cpp(includes + [f"static_assert({fact});" for fact in facts])


@pytest.mark.parametrize("suffix", [".c", ".cpp"])
def test_the_header_is_strict_c11_and_cpp11_beside_the_other(ops, tmp_path, suffix):
    source = tmp_path / f"strict{suffix}"
    source.write_text("""
        #include <switchboard.h>
        #include <switchboard_ops.h>
        static sbo_value count_of(sbo_scope *scope, const sbo_value *args, size_t count) {
            return count ? sbo_int(args[0].integer + 1) : sbo_str(scope, "none");
        }
        SBO_LIBRARY(library) { sbo_impl(library, "a::f", NULL, count_of, 0); }
    """)
    flags = ["-pedantic-errors", "-Wshadow", "-Wconversion", "-fvisibility=hidden"]
    ops.load_library(compile_library(source, tmp_path / "strict.so", *flags))
    assert (ops["a::f"](), ops["a::f"](1)) == ("none", 2)


def test_a_library_needs_nothing_of_python_or_of_ours(demo_library):
    needs = subprocess.check_output(["nm", "-D", "--undefined-only", demo_library], text=True)
    assert "pthread_create" in needs and "Py" not in needs and "sbo_" not in needs


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "VERSION 1u",
            "VERSION 2u",
            "was built for operator ABI 2, and this switchboard has ABI 1",
        ),
        ("(*close)(sbo_scope *);", "(*close)(sbo_scope *), *more;", "was built with a newer"),
    ],
)
def test_a_library_for_another_abi_is_refused_until_rebuilt(
    ops, small_library, tmp_path, old, new, message
):
    (tmp_path / "other.h").write_text(HEADER.read_text().replace(old, new))
    with pytest.raises(LibraryError, match=rf"libsmall\.so {message}"):
        ops.load_library(small_library("", "-include", tmp_path / "other.h"))
    assert list(ops) == []
    ops.load_library(small_library())
    assert ops["small::one"]() == 1


def test_a_library_built_with_a_shorter_table_loads(ops, small_library, tmp_path):
    shorter = HEADER.read_text().replace("sizeof(sbo_api),", "offsetof(sbo_api, call),")
    (tmp_path / "older.h").write_text(shorter)
    ops.load_library(small_library("", "-include", tmp_path / "older.h"))
    assert ops["small::one"]() == 1


def test_files_that_are_no_operator_library(ops, tmp_path, libraries, demo_library):
    (tmp_path / "cut.so").write_bytes(demo_library.read_bytes()[:5000])
    (tmp_path / "empty.so").touch()
    (tmp_path / "text.so").write_text("a text file\n" * 20)
    for path, message in [
        (tmp_path / "absent.so", "No such file"),
        (tmp_path / "text.so", "invalid ELF header"),
        (tmp_path / "cut.so", "cut short at 5,000 bytes"),
        (tmp_path / "empty.so", "too short"),
        (tmp_path, "Is a directory"),
        (libraries("emitter.c"), "has no SBO_LIBRARY"),
    ]:
        with pytest.raises(LibraryError, match=f"^{path} .*{message}"):
            ops.load_library(path)


def test_a_bare_name_is_a_file_in_the_current_folder(ops, small_library, tmp_path, monkeypatch):
    small_library(name="é small")
    monkeypatch.chdir(tmp_path)
    ops.load_library("libé small.so")
    assert ops["small::one"]() == 1


CLASS = "sbo_define_class(library, &thing, NULL, one, 0);"


@pytest.mark.parametrize(
    ("declarations", "error", "message"),
    [
        ('sbo_refuse(library, "no device")', LibraryError, "refused to load: no device"),
        ('sbo_define(library, "a::f(int)")', SchemaError, "expected the name of an argument"),
        ('sbo_define(library, "a::f(int x=None)")', SchemaError, "a::f: the default"),
        ("sbo_define(library, NULL)", LibraryError, "NULL schema"),
        ('sbo_impl(library, "a::f", NULL, NULL, 0)', LibraryError, "a::f has a NULL function"),
        ('sbo_impl(library, "a::f", NULL, one, SBO_STATIC)', LibraryError, "a::f has flags"),
        ('sbo_impl(library, "small::one", NULL, one, 0)', ConflictError, "implemented twice"),
        ('sbo_method(library, &thing, "get", one, 0)', LibraryError, "no sbo_define_class"),
        ("sbo_define_class(library, NULL, NULL, one, 0)", LibraryError, "has no class"),
        (CLASS * 2, ConflictError, "small::Thing is already in use"),
        (CLASS + 'sbo_method(library, &thing, "__len__", one, 0)', SchemaError, "dunder"),
    ],
)
def test_a_bad_library_registers_nothing(ops, board, small_library, declarations, error, message):
    with pytest.raises(error, match=rf"libsmall\.so.*{message}"):
        ops.load_library(small_library(declarations))
    assert list(ops) == list(ops.classes) == list(board.domain("ops")) == []


def test_loading_again_changes_nothing_unless_it_is_to_replace(demo, demo_library):
    counter = demo.classes["demo::Counter"]()
    demo.impl("demo::where", lambda: "Python", key="CPU", replace=True)
    demo.load_library(demo_library)
    assert demo["demo::where"]() == "Python"
    demo.load_library(demo_library, replace=True)
    assert demo["demo::where"]() == "CPU" and counter.plus(counter.zero()).add() == 1


def test_a_library_replaces_only_when_asked(ops, small_library):
    ops.impl("small::one", lambda: "Python")
    path = small_library(CLASS)
    with pytest.raises(ConflictError, match=r"libsmall\.so: small::one .*replace=True"):
        ops.load_library(path)
    assert ops["small::one"]() == "Python" and not ops.classes
    ops.load_library(path, replace=True)
    assert ops["small::one"]() == 1
    with pytest.raises(ConflictError, match="a C class neither replaces"):
        ops.load_library(shutil.copy(path, path.with_name("copy.so")), replace=True)


def test_registries_are_independent(demo, board, demo_library):
    other = Registry(board=board)
    other.load_library(demo_library)
    other.impl("demo::where", lambda: "other", key="CPU", replace=True)
    assert [each["demo::call"]("demo::where") for each in (demo, other)] == ["CPU", "other"]
