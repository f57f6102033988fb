"""This module opens an operator library, and takes down what it declares."""

from cpython.object cimport PyObject
from libc.stdint cimport uint32_t, uintptr_t
from posix.dlfcn cimport RTLD_LOCAL, RTLD_NOW, dlclose, dlerror, dlopen, dlsym

from .abi cimport (
    SBO_ABI_VERSION, SBO_KEEP_GIL, SBO_STATIC, sbo_api, sbo_class, sbo_function, sbo_library,
    sbo_manifest,
)
from .operators cimport NativeFunction
from .services cimport offer_services

import os

from .errors import LibraryError

KEEP_GIL = SBO_KEEP_GIL
STATIC = SBO_STATIC


cdef struct Library:
    sbo_library face
    PyObject *declarations  # borrowed
    bint out_of_memory


cdef sbo_api api


cdef object text_of(const char *text):
    return text.decode(errors="backslashreplace") if text != NULL else None


cdef void declare(sbo_library *face, str kind, const sbo_class *cls, const char *text,
                  const char *key, sbo_function function, uint32_t flags) noexcept:
    cdef NativeFunction native = None
    try:
        if function != NULL:
            native = NativeFunction.__new__(NativeFunction)
            native.function = function
            native.api = &api
            native.keeps_gil = flags & SBO_KEEP_GIL
        (<list>(<Library *>face).declarations).append({
            "kind": kind, "text": text_of(text), "key": text_of(key), "function": native,
            "flags": flags, "address": <uintptr_t>cls,
            "class_name": text_of(cls.name) if cls != NULL else None,
        })
    except MemoryError:
        (<Library *>face).out_of_memory = True


cdef void define(sbo_library *face, const char *schema) noexcept with gil:
    declare(face, "define", NULL, schema, NULL, NULL, 0)


cdef void impl(sbo_library *face, const char *schema, const char *key, sbo_function function,
               uint32_t flags) noexcept with gil:
    declare(face, "impl", NULL, schema, key, function, flags)


cdef void define_class(sbo_library *face, const sbo_class *cls, const char *parameters,
                       sbo_function constructor, uint32_t flags) noexcept with gil:
    declare(face, "define_class", cls, parameters, NULL, constructor, flags)


cdef void method(sbo_library *face, const sbo_class *cls, const char *schema,
                 sbo_function function, uint32_t flags) noexcept with gil:
    declare(face, "method", cls, schema, NULL, function, flags)


cdef void refuse(sbo_library *face, const char *reason) noexcept with gil:
    declare(face, "refuse", NULL, reason, NULL, NULL, 0)


cdef str objection_to(const sbo_manifest *manifest):
    if manifest == NULL:
        return "is no operator library: it has no SBO_LIBRARY of switchboard_ops.h"
    if manifest.version != SBO_ABI_VERSION:
        return (f"was built for operator ABI {manifest.version}, and this switchboard has ABI "
                f"{SBO_ABI_VERSION}: rebuild it with the installed switchboard_ops.h")
    if manifest.api_size > sizeof(sbo_api):
        return "was built with a newer switchboard_ops.h: upgrade switchboard, or rebuild it"
    return None


def open_library(str path not None):
    """Return a number that stands for the library. One that fits is never unloaded."""
    cdef bytes encoded = os.fsencode(path)
    cdef void *handle = dlopen(encoded, RTLD_NOW | RTLD_LOCAL)
    if handle == NULL:
        reason = os.fsdecode(<bytes>dlerror()).removeprefix(f"{path}: ")
        raise LibraryError(f"{path} cannot be loaded: {reason}")
    cdef const sbo_manifest *manifest = <sbo_manifest *>dlsym(handle, "switchboard_ops_manifest")
    objection = objection_to(manifest)
    if objection is not None:
        dlclose(handle)  # or a rebuilt file would be taken for this one
        raise LibraryError(f"{path} {objection}")
    return <uintptr_t>manifest


def declarations_of(uintptr_t manifest):
    """Run the library's SBO_LIBRARY, and return a dict for each call that it makes."""
    declarations = []
    cdef Library library = Library(sbo_library(&api), <PyObject *>declarations, False)
    (<const sbo_manifest *>manifest).init(&library.face)
    if library.out_of_memory:
        raise MemoryError
    return declarations


api.version = SBO_ABI_VERSION
api.size = sizeof(sbo_api)
api.define = define
api.impl = impl
api.define_class = define_class
api.method = method
api.refuse = refuse
offer_services(&api)
