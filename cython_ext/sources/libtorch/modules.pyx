"""This module emits a span for a module's call, and one for a model's if no module called it."""

cimport cython
from switchboard_api cimport sb_callback, sb_span

from ..shared.calls cimport address_of, is_heard, sb


cdef extern from "switchboard_libtorch.h" nogil:
    ctypedef struct sb_libtorch_module_data:
        const char *path
        const char *type


cdef extern from * nogil:
    """
    static _Thread_local int sb_is_in_model;
    """
    bint is_in_model "sb_is_in_model"


cdef sb_callback *forward = NULL
cdef sb_callback *model = NULL


@cython.final
@cython.freelist(32)
cdef class ModuleCall:
    """This holds the spans of one call of a module.

    `describe` gives the module's path and type, and is called only if `known` lacks its id.
    `models` and `name_model` are the same for its name as a model.
    """

    cdef object names, model_names
    cdef sb_libtorch_module_data data, model_data
    cdef sb_span span, model_span

    def __cinit__(self, module, dict known not None, describe, dict models not None, name_model):
        if not is_in_model and is_heard(model):
            self.model_names = models.get(<size_t><void *>module) or name_model(module)
        if is_heard(forward):
            self.names = known.get(<size_t><void *>module) or describe(module)

    def __enter__(self):
        global is_in_model
        if self.model_names is not None:
            is_in_model = True
            self.model_data = sb_libtorch_module_data(<bytes>self.model_names[0],
                                                      <bytes>self.model_names[1])
            sb.enter(model, &self.model_data, &self.model_span)
        if self.names is not None:
            self.data = sb_libtorch_module_data(<bytes>self.names[0], <bytes>self.names[1])
            sb.enter(forward, &self.data, &self.span)

    def __exit__(self, _kind, _error, _traceback):
        global is_in_model
        sb.exit(&self.span, NULL)
        if self.model_names is not None:
            is_in_model = False
            sb.exit(&self.model_span, NULL)


def install(forward_callback, model_callback):
    global forward, model
    forward, model = address_of(forward_callback), address_of(model_callback)
