"""This module reads and writes JSON in place, since making objects of it is what takes the time.

Plain text here is UTF-8 that may hold lone surrogates, as a Python name may. The fast JSON
libraries refuse those.
"""

from libc.string cimport memchr, memcmp, memcpy, strlen

from .buffers cimport contents, equals, put_literal, put_slice, room, written

cdef extern from *:
    int __builtin_ctzll(uint64_t) nogil

cdef const char *HEX = "0123456789abcdef"


# ---- Checking. Each gives where the thing ends, or NULL if it is invalid or cut off.

cdef const char *skip_space(const char *at, const char *end) noexcept:
    while at < end and at[0] <= c" " and at[0] in b" \n\t\r":
        at += 1
    return at


cdef int read_hex(const char *at, const char *end) noexcept:
    """Return the value of four hexadecimal digits, or -1."""
    cdef int code = 0, i
    for i in range(4):
        if at + i < end and c"0" <= at[i] <= c"9":
            code = code << 4 | at[i] - c"0"
        elif at + i < end and c"a" <= at[i] | 32 <= c"f":
            code = code << 4 | (at[i] | 32) - c"a" + 10
        else:
            return -1
    return code


cdef inline const char *skip_letters(const char *at, const char *end) noexcept:
    """Go on by eight bytes, up to a quote, a backslash or a control character, or near the end."""
    cdef uint64_t ones = 0x0101010101010101U, word, found
    while end - at >= 8:
        memcpy(&word, at, 8)  # A subtraction sets the top bit of the first byte that is too low.
        found = ((word ^ 0x22 * ones) - ones) | ((word ^ 0x5C * ones) - ones) | (word - 32 * ones)
        found &= ~word & 0x80 * ones
        if found:
            return at + __builtin_ctzll(found) // 8
        at += 8
    return at


cdef inline const char *skip_string(const char *at, const char *end) noexcept:
    at = skip_letters(at + 1, end)
    while at < end and at[0] != c'"':
        if <unsigned char>at[0] < 32:
            return NULL
        if at[0] == c"\\":
            at += 1
            if at == end or not (
                at[0] in b'"\\/bfnrt' or at[0] == c"u" and read_hex(at + 1, end) >= 0
            ):
                return NULL
        at = skip_letters(at + 1, end)
    return at + 1 if at < end else NULL


cdef inline const char *skip_digits(const char *at, const char *end) noexcept:
    cdef const char *first = at
    while at < end and c"0" <= at[0] <= c"9":
        at += 1
    return at if at > first else NULL


cdef const char *skip_number(const char *at, const char *end) noexcept:
    at += at[0] == c"-"
    at = at + 1 if at < end and at[0] == c"0" else skip_digits(at, end)
    if at != NULL and at < end and at[0] == c".":
        at = skip_digits(at + 1, end)
    if at != NULL and at + 1 < end and at[0] in b"eE":
        at = skip_digits(at + 1 + (at[1] in b"+-"), end)
    return at


cdef inline const char *skip_word(const char *at, const char *end, const char *word) noexcept:
    cdef size_t size = strlen(word)
    return at + size if <size_t>(end - at) >= size and memcmp(at, word, size) == 0 else NULL


cdef inline const char *skip_colon(const char *at, const char *end) noexcept:
    at = skip_space(at, end) if at != NULL else end
    return skip_space(at + 1, end) if at < end and at[0] == c":" else NULL


cdef const char *skip_value(const char *at, const char *end, int levels) noexcept:
    if at == NULL or at == end:
        return NULL
    if at[0] == c'"':
        return skip_string(at, end)
    if at[0] in b"tfn":
        return skip_word(at, end, "true" if at[0] == c"t" else "null" if at[0] == c"n" else "false")
    if at[0] not in b"{[":
        return skip_number(at, end)
    cdef char closing = at[0] + 2
    at = skip_space(at + 1, end)
    if at < end and at[0] == closing:
        return at + 1
    while at < end and levels:
        if closing == c"}":
            at = skip_colon(skip_string(at, end), end) if at[0] == c'"' else NULL
        at = skip_value(at, end, levels - 1)
        at = skip_space(at, end) if at != NULL else end
        if at == end or at[0] != c",":
            return at + 1 if at < end and at[0] == closing else NULL
        at = skip_space(at + 1, end)
    return NULL


cdef Members members_of(Slice text) noexcept:
    """Begin a walk through an object. The text begins with its brace, and may go on past it."""
    return Members(text.at, text.at + text.size, Slice(NULL, 0), Slice(NULL, 0))


cdef int next_member(Members *walk) noexcept:
    """Move to the next member and return 1, or past the closing brace and return 0.

    Return -1 if the object is invalid or cut off.
    """
    cdef const char *end = walk.end
    cdef const char *at = skip_space(walk.at, end)
    cdef bint is_first = walk.key.at == NULL
    if at == end:
        return -1
    if at[0] == (c"{" if is_first else c","):
        at = skip_space(at + 1, end)
        if at < end and at[0] == c'"':
            walk.key.at = at + 1
            at = skip_string(at, end)
            walk.value.at = skip_colon(at, end)
            walk.at = skip_value(walk.value.at, end, MAX_LEVELS)
            if walk.at == NULL:
                return -1
            walk.key.size = at - 1 - walk.key.at
            walk.value.size = walk.at - walk.value.at
            return 1
        if not is_first:
            return -1
    elif is_first:
        return -1
    walk.at = at + 1
    return 0 if at < end and at[0] == c"}" else -1


cdef Slice member(Slice text, const char *key) noexcept:
    """Return the object's last value for that key, or nothing."""
    cdef Members walk = members_of(text)
    cdef Slice found = Slice("", 0)
    while next_member(&walk) > 0:
        if equals(walk.key, key):
            found = walk.value
    return found


# ---- Reading a value that has been checked

cdef bint is_string(Slice value) noexcept:
    return value.size and value.at[0] == c'"'


cdef bint is_number(Slice value) noexcept:
    return value.size and (value.at[0] == c"-" or c"0" <= value.at[0] <= c"9")


cdef bint read_integer(Slice value, int64_t *number) noexcept:
    """Read an integer, and return whether the value was one of at most 18 digits."""
    cdef const char *end = value.at + value.size
    cdef size_t sign = value.size and value.at[0] == c"-"
    if value.size > 18 + sign or skip_digits(value.at + sign, end) != end:
        return False
    number[0] = as_unsigned(Slice(value.at + sign, value.size - sign))
    number[0] *= -1 if sign else 1
    return True


cdef uint64_t as_unsigned(Slice value) noexcept:
    """Return the number that the leading digits spell."""
    cdef uint64_t number = 0
    cdef size_t i = 0
    while i < value.size and c"0" <= value.at[i] <= c"9":
        number = number * 10 + (value.at[i] - c"0")
        i += 1
    return number


cdef int unescape(Buffer out, Slice quoted) except -1:
    """Add the plain text of what stands between a string's quotes."""
    cdef const char *at = quoted.at
    cdef const char *end = at + quoted.size
    cdef char *to = room(out, quoted.size)
    cdef int code, low
    while at < end:
        if at[0] != c"\\":
            to[0] = at[0]
            to += 1
            at += 1
            continue
        code = at[1]
        at += 2
        if code == c"u":
            code = read_hex(at, end)
            at += 4
            low = read_hex(at + 2, end) if skip_word(at, end, "\\u") != NULL else 0
            if code >> 10 == 0x36 and low >> 10 == 0x37:
                code = 0x10000 + ((code & 0x3FF) << 10 | low & 0x3FF)
                at += 6
        elif code in b"bfnrt":
            code = 8 if code == c"b" else 12 if code == c"f" else 10 if code == c"n" else (
                13 if code == c"r" else 9)
        to = put_code_point(to, code)
    written(out, to)
    return 0


cdef int put_plain(Buffer out, Slice value) except -1:
    """Add a string's text, or any other value as it is spelled."""
    if is_string(value):
        return unescape(out, Slice(value.at + 1, value.size - 2))
    return out.put(value)


# ---- Writing

cdef char *put_string(char *at, Slice text) noexcept:
    """Write the text as a JSON string, and return its end.

    Perfetto shows escapes as they stand, so letters get none. It also takes any quote after a
    backslash for an escaped one, so a backslash that could come before one is spelled in hex.
    """
    cdef const unsigned char *code = <const unsigned char *>text.at
    cdef const unsigned char *end = code + text.size
    cdef int escaped
    at = put_literal(at, '"')
    while code < end:
        escaped = -1
        if code[0] == c"\\" and (code + 1 == end or code[1] in b'"\\'):
            escaped = code[0]
        elif code[0] in b'"\\\n':
            at[0] = c"\\"
            at += 1
        elif code[0] < 32:
            escaped = code[0]
        elif code[0] == 0xED and code + 2 < end and code[1] >= 0xA0:  # a lone surrogate
            escaped = 0xD000 | (code[1] & 63) << 6 | code[2] & 63
            code += 2
        if escaped < 0:
            at[0] = code[0] if code[0] != c"\n" else c"n"
            at += 1
        else:
            at = put_literal(at, "\\u")
            at[0], at[1] = HEX[escaped >> 12], HEX[escaped >> 8 & 15]
            at[2], at[3] = HEX[escaped >> 4 & 15], HEX[escaped & 15]
            at += 4
        code += 1
    return put_literal(at, '"')


cdef int add_string(Buffer out, Slice text) except -1:
    written(out, put_string(room(out, ESCAPED * text.size + 2), text))
    return 0


cdef int add_normal(Buffer out, Slice value) except -1:
    """Add a checked value without white space, and with its strings as `put_string` has them."""
    cdef const char *at = value.at
    cdef const char *end = at + value.size
    cdef const char *after
    cdef char *to = room(out, 3 * value.size)
    cdef Buffer plain = None
    while at < end:
        if at[0] != c'"':
            to[0] = at[0]
            to += <unsigned char>at[0] > 32
            at += 1
            continue
        after = skip_string(at, end)
        if memchr(at, c"\\", after - at) == NULL:
            to = put_slice(to, Slice(at, after - at))
        else:
            plain = Buffer() if plain is None else plain
            plain.size = 0
            put_plain(plain, Slice(at, after - at))
            to = put_string(to, contents(plain))
        at = after
    written(out, to)
    return 0
