# A journal's file, and the room that it may take. Errors are errno values or records.pxd's causes.
from libc.stdint cimport uint32_t, uint64_t


cdef enum:
    MAX_PATH = 4096


cdef enum Purpose:
    FOR_RING
    FOR_EVENTS  # of a recording with no ring
    FOR_LATER  # the same, but ahead of need, so only where room is ample


cdef struct File:
    const char *folder
    char stem[MAX_PATH]  # its path, without the suffix
    uint64_t size
    uint32_t is_reserved  # atomic: a store to its mapping cannot fail for lack of room
    uint64_t has_room_until_ns  # atomic: see check_pages


cdef void name_file(File *file, const char *folder) noexcept nogil
cdef int create_file(File *file, size_t mapped_size, char **mapped) noexcept nogil
cdef int grow_file(File *file, uint64_t start, size_t size, Purpose purpose,
                   char **mapped) noexcept nogil
cdef int check_pages(File *file, void *start, size_t size, uint64_t *until_ns) noexcept nogil
cdef void prefault(void *start, size_t size) noexcept nogil
cdef void say(const char *text) noexcept nogil
