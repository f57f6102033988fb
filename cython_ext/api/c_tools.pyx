"""This module calls a tool that is written in C, as switchboard_tool.h describes it."""

from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc
from libc.string cimport strdup
from posix.dlfcn cimport RTLD_NOW, dlerror, dlopen, dlsym
from switchboard_api cimport sb_api, sb_import

from switchboard._base.errors import ArgumentValueError


cdef extern from "switchboard_tool.h" nogil:
    ctypedef struct sb_tool:
        const sb_api *api
        uint64_t subscriber
        int argc
        const char **argv
        const char *(*finish)(sb_tool *) noexcept nogil


ctypedef const char *(*Start)(sb_tool *) noexcept nogil


cdef str as_text(const char *text):
    return None if text == NULL else text.decode("utf-8", "replace")


cdef class LoadedTool:
    """This is a library's tool, once started.

    Its memory is never freed, since its threads may still use it.
    """

    cdef sb_tool *tool

    def __cinit__(self, list words not None, uint64_t subscriber):
        cdef const char *problem
        cdef void *library = dlopen(<bytes?>words[0], RTLD_NOW)
        if library == NULL:
            raise ArgumentValueError(as_text(dlerror()))
        cdef Start start = <Start>dlsym(library, "sb_tool_start")
        if start == NULL:
            raise ArgumentValueError("the library does not export sb_tool_start")
        cdef sb_tool *tool = <sb_tool *>calloc(1, sizeof(sb_tool))
        cdef const char **argv = <const char **>calloc(len(words) + 1, sizeof(char *))
        if tool == NULL or argv == NULL:
            raise MemoryError
        for at, word in enumerate(words):
            argv[at] = strdup(<bytes?>word)
        tool.api, tool.subscriber, tool.argc, tool.argv = sb_import(), subscriber, len(words), argv
        with nogil:
            problem = start(tool)
        if problem != NULL:
            raise ArgumentValueError(as_text(problem))
        self.tool = tool

    def finish(self):
        cdef const char *text = NULL
        if self.tool.finish != NULL:
            with nogil:
                text = self.tool.finish(self.tool)
        return as_text(text)
