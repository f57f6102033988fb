"""A `Buffer` holds bytes that grow, and `Keys` numbers strings of bytes."""

cimport cython
from libc.stdlib cimport calloc, free, realloc

cdef uint64_t ODD = 0x9E3779B97F4A7C15U  # 2**64 over the golden ratio


@cython.final
cdef class Buffer:
    def __cinit__(self):
        self.grow(64)

    def __dealloc__(self):
        free(self.data)

    cdef int grow(self, size_t more) except -1:
        cdef size_t capacity = 2 * (self.size + more)
        cdef char *moved = <char *>realloc(self.data, capacity)
        if moved == NULL:
            raise MemoryError
        self.data = moved
        self.capacity = capacity
        return 0

    cdef int put(self, Slice part) except -1:
        written(self, put_slice(room(self, part.size), part))
        return 0

    cdef bytes take(self):
        cdef bytes taken = self.data[:self.size]
        self.size = 0
        return taken


cdef inline uint32_t hash_of(Slice key) noexcept:
    cdef uint64_t mixed = key.size, word
    cdef size_t at = 0
    while at + 8 <= key.size:
        memcpy(&word, key.at + at, 8)
        mixed = (mixed ^ word) * ODD
        mixed ^= mixed >> 29
        at += 8
    word = 0
    while at < key.size:
        word = word << 8 | <unsigned char>key.at[at]
        at += 1
    mixed = (mixed ^ word) * ODD
    return (mixed ^ mixed >> 32) * ODD >> 32


@cython.final
cdef class Keys:
    """Each distinct string of bytes gets the next id. The empty one has 0."""

    def __cinit__(self, bytes text=b"", bytes ends=b"\0\0\0\0"):
        self.text = Buffer()
        self.ends = Buffer()
        self.text.put(slice_of(text))
        self.ends.put(slice_of(ends))
        self.count = len(ends) // 4

    def __dealloc__(self):
        free(self.slots)

    def parts(self):
        """Return the arguments that make it again: all the keys in a row, and where each ends."""
        return self.text.data[:self.text.size], self.ends.data[:self.ends.size]

    def keys(self):
        cdef Slice key
        cdef uint32_t id
        found = []
        for id in range(self.count):
            key = key_of(self, id)
            found.append(key.at[:key.size])
        return found

    cdef uint32_t *slot_of(self, Slice key) noexcept:
        cdef uint32_t at = hash_of(key) & self.mask
        cdef Slice held
        while self.slots[at]:
            held = key_of(self, self.slots[at])
            if held.size == key.size and memcmp(held.at, key.at, key.size) == 0:
                break
            at = (at + 1) & self.mask
        return &self.slots[at]

    cdef int index(self) except -1:
        cdef uint32_t size = 64, id
        while size < 4 * self.count:
            size *= 2
        cdef uint32_t *slots = <uint32_t *>calloc(size, sizeof(uint32_t))
        if slots == NULL:
            raise MemoryError
        free(self.slots)
        self.slots = slots
        self.mask = size - 1
        for id in range(1, self.count):
            self.slot_of(key_of(self, id))[0] = id
        return 0

    cdef int64_t add(self, Slice key) except -1:
        if key.size == 0:
            return 0
        if 2 * self.count > self.mask:
            self.index()
        cdef uint32_t *slot = self.slot_of(key)
        if slot[0] == 0:
            slot[0] = self.append(key)
        return slot[0]

    cdef int64_t append(self, Slice key) except -1:
        """Give it the next id, without looking whether it has one."""
        cdef uint32_t end = self.text.size + key.size
        self.text.put(key)
        self.ends.put(Slice(<const char *>&end, 4))
        self.count += 1
        return self.count - 1


cdef const char *PAIRS = (
    "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
    "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
    "8081828384858687888990919293949596979899"
)


cdef char *put_unsigned(char *at, uint64_t number) noexcept:
    """Write the number, and return its end. This needs room for 20 bytes, whatever the number."""
    cdef char digits[40]
    cdef size_t first = 20
    while number >= 100:
        first -= 2
        memcpy(&digits[first], &PAIRS[number % 100 * 2], 2)
        number //= 100
    memcpy(&digits[first - 2], &PAIRS[number * 2], 2)
    first -= 1 + (number >= 10)
    memcpy(at, &digits[first], 20)
    return at + 20 - first


cdef char *put_signed(char *at, int64_t number) noexcept:
    if number >= 0:
        return put_unsigned(at, number)
    at[0] = c"-"
    return put_unsigned(at + 1, -<uint64_t>number)
