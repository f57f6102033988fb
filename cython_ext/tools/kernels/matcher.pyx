"""This C handler picks the launches that a tool acts on.

Those that match go on to the tool's Python handler, as spans of a callback of its own. The others
never touch the GIL.
"""

cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy, strcmp, strlen, strncmp, strndup
from switchboard_api cimport (
    SB_ENTER, SB_PYOBJECT, SB_SYMBOL, sb_callback, sb_device_launch, sb_event, sb_span,
)

from ...platform.machine cimport (
    add64, likely, load32, load64, load_pointer, replace_pointer, store32, store64,
)
from ...sources.shared.calls cimport address_of, import_table, sb


cdef extern from "<fnmatch.h>" nogil:
    enum:
        FNM_NOESCAPE
    int fnmatch(const char *pattern, const char *text, int flags)


cdef enum:
    BUCKETS = 1024


cdef struct Kernel:  # followed by its name
    Kernel *next
    int64_t choice  # which of the choices fits its name; -1 if the name rules it out
    uint64_t launches, first, last  # atomic: the count, and two launch indices


cdef struct Patterns:
    size_t count
    const char **each


cdef struct Ranges:
    size_t count
    const uint64_t *bounds  # pairs, inclusive


cdef struct State:
    Patterns names, choices
    Ranges indices, ordinals
    sb_callback *matched
    uint32_t is_enabled  # atomic
    void *buckets[BUCKETS]  # atomic; each grows at its front


cdef struct Match:
    uint64_t nth, choice
    sb_device_launch launch  # last, since its layout leaves out the reserved words


cdef struct OpenMatch:
    Match match
    sb_span span


cdef bint fits(const char *pattern, const char *text) noexcept nogil:
    return text != NULL and (
        strcmp(pattern, text) == 0 or fnmatch(pattern, text, FNM_NOESCAPE) == 0
    )


cdef char *without_parameters(const char *name, bint keep_template) noexcept nogil:
    """Turn `void a::f<int>(float*)` into `a::f<int>` or `a::f`, for the caller to free."""
    cdef size_t end = strlen(name)
    cdef const char *brackets = "()<>"
    cdef int depth, pair
    for pair in range(0, 2 if keep_template else 4, 2):
        depth = 0
        while end and (depth or name[end - 1] == brackets[pair + 1]):
            end -= 1
            depth += (name[end] == brackets[pair + 1]) - (name[end] == brackets[pair])
            if depth == 0:
                break
    cdef size_t start = 5 if end >= 5 and strncmp(name, "void ", 5) == 0 else 0
    return strndup(name + start, end - start)


cdef int64_t first_fit(const Patterns *patterns, const char *name,
                       const char *symbol) noexcept nogil:
    cdef char *instance = without_parameters(name, True)
    cdef char *bare = without_parameters(name, False)
    cdef int64_t found = -1 if patterns.count else 0
    cdef const char *pattern
    cdef size_t i
    for i in range(patterns.count):
        pattern = patterns.each[i]
        if (fits(pattern, name) or fits(pattern, symbol) or fits(pattern, instance)
                or fits(pattern, bare)):
            found = i
            break
    free(instance)
    free(bare)
    return found


cdef size_t bucket_of(const char *name, size_t size) noexcept nogil:
    cdef uint64_t mixed = size, word
    cdef size_t at = 0
    while at + 8 <= size:
        memcpy(&word, name + at, 8)
        mixed = (mixed ^ word) * 0x9E3779B97F4A7C15ull
        at += 8
    while at < size:
        mixed = mixed * 33 + <unsigned char>name[at]
        at += 1
    return (mixed * 0x9E3779B97F4A7C15ull >> 32) % BUCKETS


cdef Kernel *kernel_of(State *state, const sb_device_launch *launch,
                       const char *symbol) noexcept nogil:
    cdef size_t size = strlen(launch.kernel)
    cdef void **bucket = &state.buckets[bucket_of(launch.kernel, size)]
    cdef Kernel *front
    cdef Kernel *kernel
    while True:
        kernel = front = <Kernel *>load_pointer(bucket)
        while kernel != NULL:
            if likely(strcmp(<char *>(kernel + 1), launch.kernel) == 0):
                return kernel
            kernel = kernel.next
        kernel = <Kernel *>malloc(sizeof(Kernel) + size + 1)
        if kernel == NULL:
            return NULL
        kernel[0] = Kernel(front, -1, 0, launch.index, launch.index)
        memcpy(kernel + 1, launch.kernel, size + 1)
        if first_fit(&state.names, launch.kernel, symbol) >= 0:
            kernel.choice = first_fit(&state.choices, launch.kernel, symbol)
        if replace_pointer(bucket, front, kernel):
            return kernel
        free(kernel)


cdef bint is_within(const Ranges *ranges, uint64_t number) noexcept nogil:
    cdef size_t i
    for i in range(ranges.count):
        if ranges.bounds[2 * i] <= number <= ranges.bounds[2 * i + 1]:
            return True
    return ranges.count == 0


cdef void on_launch(const sb_event *event, void *user) noexcept nogil:
    cdef State *state = <State *>user
    cdef const sb_device_launch *launch = <const sb_device_launch *>event.data
    cdef OpenMatch *opened = <OpenMatch *>event.slot[0]
    if event.site != SB_ENTER:
        if opened != NULL:
            sb.exit(&opened.span, event.result)
            free(opened)
        return
    cdef const char *symbol = <const char *>event.native if event.flags & SB_SYMBOL else NULL
    cdef Kernel *kernel = NULL if event.flags & SB_PYOBJECT else kernel_of(state, launch, symbol)
    if kernel == NULL:
        return
    cdef uint64_t nth = add64(&kernel.launches, 1) + 1
    store64(&kernel.last, launch.index)
    if (kernel.choice >= 0 and is_within(&state.indices, launch.index)
            and is_within(&state.ordinals, nth) and load32(&state.is_enabled)):
        opened = <OpenMatch *>malloc(sizeof(OpenMatch))
    if opened != NULL:
        opened.match.launch = launch[0]
        opened.match.nth, opened.match.choice = nth, kernel.choice
        sb.enter(state.matched, &opened.match, &opened.span)
        event.slot[0] = <uint64_t>opened


ON_LAUNCH = <uintptr_t>on_launch


cdef Patterns as_patterns(list texts) except *:
    cdef Patterns patterns = Patterns(len(texts), <const char **>calloc(len(texts) + 1, 8))
    cdef size_t i
    if patterns.each == NULL:
        raise MemoryError
    for i in range(patterns.count):
        patterns.each[i] = <bytes?>texts[i]
    return patterns


cdef Ranges as_ranges(bytes bounds):
    return Ranges(len(bounds) // 16, <const uint64_t *><const char *>bounds)


@cython.final
cdef class Matcher:
    """A matcher is the user data of ON_LAUNCH.

    A launch matches if its kernel fits one of `names` and one of `choices`, its index is in
    `indices`, and its place among that kernel's launches is in `ordinals`. What is empty allows
    all. The last two are packed pairs of 64-bit bounds.
    """

    cdef State state
    cdef tuple borrowed

    def __cinit__(self, matched, list names, list choices, bytes indices,
                  bytes ordinals):
        self.borrowed = matched, tuple(names), tuple(choices), indices, ordinals
        self.state.names = as_patterns(names)
        self.state.choices = as_patterns(choices)
        self.state.indices = as_ranges(indices)
        self.state.ordinals = as_ranges(ordinals)
        import_table()
        self.state.matched = address_of(matched)

    def __dealloc__(self):
        cdef Kernel *kernel
        cdef int i
        free(self.state.names.each)
        free(self.state.choices.each)
        for i in range(BUCKETS):
            while self.state.buckets[i] != NULL:
                kernel = <Kernel *>self.state.buckets[i]
                self.state.buckets[i] = kernel.next
                free(kernel)

    def __index__(self):
        return <uintptr_t>&self.state

    def set_enabled(self, bint is_enabled):
        """Turn matching on or off. While it is off, launches are still counted."""
        store32(&self.state.is_enabled, is_enabled)

    def seen(self):
        """Return each kernel's name, number of launches, and first and last launch index."""
        cdef Kernel *kernel
        cdef int i
        found = []
        for i in range(BUCKETS):
            kernel = <Kernel *>load_pointer(&self.state.buckets[i])
            while kernel != NULL:
                name = (<char *>(kernel + 1)).decode(errors="replace")
                found.append((name, load64(&kernel.launches), kernel.first, load64(&kernel.last)))
                kernel = kernel.next
        return found
