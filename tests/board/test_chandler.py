import ctypes
import datetime
import gc
import importlib.util

import cffi
import numba
import pytest

from switchboard import ArgumentTypeError, ArgumentValueError, CHandler

POINTERS = (ctypes.c_void_p, ctypes.c_void_p)


def address_of(function):
    return ctypes.cast(function, ctypes.c_void_p).value


def capsule(address, name):
    new = ctypes.PYFUNCTYPE(ctypes.py_object, *POINTERS[:1], ctypes.c_char_p, ctypes.c_void_p)
    return new(("PyCapsule_New", ctypes.pythonapi))(address, name, None)


def from_cffi(native, declaration="void count(const struct event *, void *);"):
    ffi = cffi.FFI()
    ffi.cdef(declaration)
    return ffi.cast(ffi.typeof(ffi.dlopen(str(native.path)).count), address_of(native.lib.count))


def from_numba(native):
    @numba.cfunc("void(voidptr, CPointer(int64))")
    def count(event, user):
        user[0] += 1

    return count


def with_argtypes(native):
    function = native.lib["count"]
    function.argtypes = [ctypes.POINTER(ctypes.c_char), ctypes.c_void_p]
    return function


@pytest.mark.parametrize(
    "make",
    [
        lambda native: native.lib.count,
        with_argtypes,
        lambda native: ctypes.CFUNCTYPE(None, *POINTERS)(address_of(native.lib.count)),
        lambda native: address_of(native.lib.count),
        lambda native: capsule(address_of(native.lib.count), b"void (sb_event const *, void *)"),
        lambda native: capsule(address_of(native.lib.count), None),
        from_cffi,
        from_numba,
    ],
)
def test_each_kind_of_function_is_called(board, query, native, counter, make):
    board.register("db", "query", CHandler(make(native), user_data=ctypes.addressof(counter)))
    gc.collect()
    query.emit()
    native.emit(native.find(board, "db", "query"))
    assert counter.value == 2


def test_a_function_of_a_compiled_cffi_module(board, query, counter, tmp_path):
    ffi = cffi.FFI()
    ffi.cdef("void count(const void *, long *); int other(int);")
    code = "void count(const void *e, long *n) { ++*n; } int other(int x) { return x; }"
    ffi.set_source("counting", code)
    spec = importlib.util.spec_from_file_location("counting", ffi.compile(str(tmp_path)))
    lib = importlib.util.module_from_spec(spec).lib
    board.register("db", "query", CHandler(lib.count, counter))
    query.emit()
    assert counter.value == 1
    with pytest.raises(ArgumentTypeError, match=r"not int\(\*\)\(int\)"):
        CHandler(lib.other)


def test_user_data_may_be_anything_with_an_address(native, counter):
    address = ctypes.addressof(counter)
    forms = [counter, ctypes.byref(counter), ctypes.pointer(counter), ctypes.c_void_p(address)]
    forms += [cffi.FFI().cast("void *", address), capsule(address, None), address]
    assert {CHandler(native.lib.count, form) for form in forms} == {native.counting(address)}
    assert native.counting(address) != native.counting(None)


@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (lambda _: 0, ArgumentValueError, "null"),
        (lambda _: None, ArgumentValueError, "null"),
        (lambda _: ctypes.CFUNCTYPE(None, *POINTERS)(), ArgumentValueError, "null"),
        (lambda _: 12345, ArgumentValueError, "no code is mapped"),
        (lambda _: id(datetime), ArgumentValueError, "no code is mapped"),
        (lambda _: datetime.datetime_CAPI, ArgumentValueError, "no code is mapped"),
        (lambda _: print, ArgumentTypeError, "not builtin_function"),
        (lambda _: "count", ArgumentTypeError, "not str"),
        (lambda _: ctypes.CFUNCTYPE(None, ctypes.c_int)(print), ArgumentTypeError, r"\(c_int\)"),
        (
            lambda _: ctypes.CFUNCTYPE(ctypes.c_int, *POINTERS)(print),
            ArgumentTypeError,
            "not c_int",
        ),
        (lambda _: capsule(1, b"double (double, void *)"), ArgumentTypeError, "not double"),
        (lambda n: from_cffi(n, "void count(int, void *);"), ArgumentTypeError, "int, void"),
        (lambda _: numba.cfunc("int64(int64)")(lambda x: x), ArgumentTypeError, "c_long"),
    ],
)
def test_a_null_or_wrongly_typed_function_is_refused(native, make, error, cause):
    with pytest.raises(error, match=cause):
        CHandler(make(native))


@pytest.mark.parametrize("user_data", ["text", -1, 2**64, [1]])
def test_bad_user_data_is_refused(native, user_data):
    with pytest.raises((ArgumentTypeError, ArgumentValueError), match="user_data"):
        CHandler(native.lib.count, user_data)
