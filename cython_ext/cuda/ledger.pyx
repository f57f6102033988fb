"""What `device` must remember, because CUDA may not be asked inside a callback."""

from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, strcmp, strlen, strncmp
from posix.dlfcn cimport RTLD_LAZY, dlopen, dlsym

from ..keys cimport compare_keys
from ..machine cimport (
    load_pointer, pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t, pthread_mutex_unlock,
    store_pointer, tdelete, tree_get, tsearch,
)


cdef struct Line:
    uint64_t key, value
    Line *previous
    Line *next


cdef struct Name:
    char *symbol
    char *text


ctypedef char *(*Demangle)(const char *, char *, size_t *, int *) noexcept nogil

cdef pthread_mutex_t mutex  # protects the trees and lists; nothing nests inside it
cdef void *trees[3]
cdef Line *lines[3]  # atomic, to see that a book is empty
cdef void *names = NULL
cdef Demangle demangle = NULL


cdef int compare_names(const void *a, const void *b) noexcept nogil:
    return strcmp((<const Name *>a).symbol, (<const Name *>b).symbol)


cdef void erase(Book book, Line *line) noexcept nogil:
    tdelete(line, &trees[<int>book], compare_keys)
    if line.next != NULL:
        line.next.previous = line.previous
    if line.previous != NULL:
        line.previous.next = line.next
    else:
        store_pointer(<void **>&lines[<int>book], line.next)
    free(line)


cdef bint is_empty(Book book) noexcept nogil:
    return load_pointer(<void **>&lines[<int>book]) == NULL


cdef uint64_t look_up(Book book, uint64_t key) noexcept nogil:
    """0 if it is not there."""
    if is_empty(book):
        return 0
    pthread_mutex_lock(&mutex)
    cdef Line *line = <Line *>tree_get(&key, &trees[<int>book], compare_keys)
    cdef uint64_t value = line.value if line != NULL else 0
    pthread_mutex_unlock(&mutex)
    return value


cdef void write_down(Book book, uint64_t key, uint64_t value) noexcept nogil:
    """A value of 0 erases the line."""
    if value == 0 and is_empty(book):
        return
    pthread_mutex_lock(&mutex)
    cdef Line *line = <Line *>tree_get(&key, &trees[<int>book], compare_keys)
    if line != NULL:
        erase(book, line)
    line = <Line *>malloc(sizeof(Line)) if value else NULL
    if line != NULL:
        line[0] = Line(key, value, NULL, lines[<int>book])
        if tsearch(line, &trees[<int>book], compare_keys) == NULL:
            free(line)
        else:
            if line.next != NULL:
                line.next.previous = line
            store_pointer(<void **>&lines[<int>book], line)
    pthread_mutex_unlock(&mutex)


cdef void strike_out(Book book, uint64_t value) noexcept nogil:
    """Erase the lines that have this value; all of them if it is 0."""
    pthread_mutex_lock(&mutex)
    cdef Line *line = lines[<int>book]
    cdef Line *following
    while line != NULL:
        following = line.next
        if value in (0, line.value):
            erase(book, line)
        line = following
    pthread_mutex_unlock(&mutex)


cdef Name *new_name(const char *symbol) noexcept nogil:
    cdef size_t size = strlen(symbol) + 1
    cdef Name *name = <Name *>malloc(sizeof(Name) + size)
    if name == NULL:
        return NULL
    name.symbol = <char *>memcpy(name + 1, symbol, size)
    # Only with the prefix: a Triton kernel named `f` would come out as `float`.
    name.text = NULL
    if demangle != NULL and strncmp(symbol, "_Z", 2) == 0:
        name.text = demangle(symbol, NULL, NULL, NULL)
    if name.text == NULL:
        name.text = name.symbol
    tsearch(name, &names, compare_names)
    return name


cdef const char *demangled(const char *symbol) noexcept nogil:
    """Kept for good, once for each kernel."""
    cdef Name key
    if symbol == NULL:
        return "<unknown>"
    key.symbol = <char *>symbol
    pthread_mutex_lock(&mutex)
    cdef Name *name = <Name *>tree_get(&key, &names, compare_names)
    if name == NULL:
        name = new_name(symbol)
    pthread_mutex_unlock(&mutex)
    if name == NULL:
        return "<unknown>"
    return name.text


def is_anything_capturing():
    return not is_empty(STREAMS)


def forget_allocations():
    strike_out(ALLOCATIONS, 0)


def forget_captures():
    strike_out(STREAMS, 0)
    strike_out(EVENTS, 0)


cdef void *cpp_library = dlopen("libstdc++.so.6", RTLD_LAZY)
if cpp_library != NULL:
    demangle = <Demangle>dlsym(cpp_library, "__cxa_demangle")
pthread_mutex_init(&mutex, NULL)
