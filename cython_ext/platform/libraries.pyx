"""This module lists the loaded shared libraries, as the dynamic loader knows them."""

from libc.stdlib cimport free
from libc.string cimport strdup

from .memory cimport make_room


cdef extern from "Python.h":
    str PyUnicode_DecodeFSDefault(const char *)


cdef extern from "<link.h>" nogil:
    struct dl_phdr_info:
        const char *dlpi_name
    int dl_iterate_phdr(int (*)(dl_phdr_info *, size_t, void *) noexcept nogil, void *)


cdef struct Paths:
    char **items
    size_t count, capacity


cdef int add_path(dl_phdr_info *library, size_t _, void *argument) noexcept nogil:
    """Add a library's path. This is under the loader's lock, so no Python may run here."""
    cdef Paths *paths = <Paths *>argument
    if not make_room(&paths.items, &paths.capacity, paths.count + 1, sizeof(char *)):
        return 1
    paths.items[paths.count] = strdup(library.dlpi_name)
    paths.count += paths.items[paths.count] != NULL
    return 0


def loaded_libraries():
    """Return the paths by which they were opened."""
    cdef Paths paths = Paths(NULL, 0, 0)
    cdef size_t i
    with nogil:
        dl_iterate_phdr(add_path, &paths)
    try:
        found = [PyUnicode_DecodeFSDefault(paths.items[i]) for i in range(paths.count)]
    finally:
        for i in range(paths.count):
            free(paths.items[i])
        free(paths.items)
    return [path for path in found if "/" in path]
