"""This module finds the loaded files that include switchboard.hpp.

Each has one word that its zones read first, and an ELF note that points to that word. So the loader
lists them for us, and a file neither registers itself nor leaves anything behind when it is closed.
"""

from libc.stdint cimport int32_t, uint16_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcmp

from .machine cimport load32, load_pointer, replace32, replace_pointer, store32


cdef extern from "<link.h>" nogil:
    enum:
        PT_NOTE
    ctypedef struct Segment "ElfW(Phdr)":
        uint32_t p_type
        uint64_t p_vaddr, p_memsz, p_align
    ctypedef struct Note "ElfW(Nhdr)":
        uint32_t n_namesz, n_descsz, n_type
    struct dl_phdr_info:
        uintptr_t dlpi_addr
        const Segment *dlpi_phdr
        uint16_t dlpi_phnum
    int dl_iterate_phdr(int (*)(dl_phdr_info *, size_t, void *) noexcept nogil, void *)


cdef extern from * nogil:
    """
    static void (*sb_on_zones_loaded)(void);

    /* The header's constructor calls this. Under a command, `RuntimeStart` has made it global. */
    __attribute__((visibility("default"))) void sb_zones_loaded_v1(void) {
        if (sb_on_zones_loaded) sb_on_zones_loaded();
    }
    """
    void (*on_loaded "sb_on_zones_loaded")() noexcept nogil


cdef extern from "Python.h":
    int Py_AddPendingCall(int (*)(void *) except -1, void *) nogil
    bint Py_IsInitialized() nogil


cdef enum:
    # A word's states, as in switchboard.hpp. A larger word is a table, which the file keeps.
    NO_BOARD = 1
    BOARD_ANNOUNCED = 2
    OWNER_SIZE = 12  # of "switchboard", with its terminator

cdef list waiting = []
cdef uint32_t is_scheduled = 0, has_missed = 0  # atomic


cdef void **word_in(const dl_phdr_info *file, const Segment *notes) noexcept nogil:
    cdef const char *at = <const char *>(file.dlpi_addr + notes.p_vaddr)
    cdef const char *end = at + notes.p_memsz
    cdef const char *contents
    cdef const Note *note
    while at + sizeof(Note) <= end:
        note = <const Note *>at
        contents = at + sizeof(Note) + (<size_t>note.n_namesz + 3) // 4 * 4
        if (note.n_namesz == OWNER_SIZE and note.n_type == 1 and contents + 4 <= end
                and memcmp(note + 1, b"switchboard", OWNER_SIZE) == 0):
            return <void **>(contents + (<const int32_t *>contents)[0])
        at = contents + (<size_t>note.n_descsz + 3) // 4 * 4
    return NULL


cdef void **word_of(const dl_phdr_info *file) noexcept nogil:
    cdef void **word = NULL
    cdef size_t i
    for i in range(file.dlpi_phnum):
        if word == NULL and file.dlpi_phdr[i].p_type == PT_NOTE and file.dlpi_phdr[i].p_align <= 4:
            word = word_in(file, &file.dlpi_phdr[i])
    return word


cdef int has_zones(dl_phdr_info *file, size_t size, void *_) noexcept nogil:
    return word_of(file) != NULL


cdef int announce_to(dl_phdr_info *file, size_t size, void *_) noexcept nogil:
    """Tell one file's zones of the board.

    The loader's lock keeps the file from being closed meanwhile.
    """
    cdef void **word = word_of(file)
    cdef void *seen
    while word != NULL:
        seen = load_pointer(word)
        if <uintptr_t>seen >= BOARD_ANNOUNCED:
            break
        if replace_pointer(word, seen, <void *>BOARD_ANNOUNCED) and <uintptr_t>seen == NO_BOARD:
            store32(&has_missed, 1)
    return 0


def announce_board():
    """Have the zones that found no board look again."""
    with nogil:
        dl_iterate_phdr(announce_to, NULL)


cdef int has_no_board(dl_phdr_info *file, size_t size, void *_) noexcept nogil:
    cdef void **word = word_of(file)
    return word != NULL and <uintptr_t>load_pointer(word) == NO_BOARD


def have_zones_run_unheard():
    """Return whether any zone has run before there was a board."""
    cdef bint is_still_unheard
    with nogil:
        is_still_unheard = dl_iterate_phdr(has_no_board, NULL)
    return is_still_unheard or load32(&has_missed) != 0


cdef int call_waiting(void *_) except -1:
    store32(&is_scheduled, 0)
    while waiting:
        waiting.pop()()
    return 0


cdef void schedule() noexcept nogil:
    """Have the main thread call Python afterwards, since none may run under the loader's lock."""
    if Py_IsInitialized() and replace32(&is_scheduled, 0, 1):
        if Py_AddPendingCall(call_waiting, NULL) != 0:
            store32(&is_scheduled, 0)


def when_loaded(function):
    """Call the function on the main thread, once such a file is loaded."""
    global on_loaded
    waiting.append(function)
    on_loaded = schedule
    if dl_iterate_phdr(has_zones, NULL):
        call_waiting(NULL)
