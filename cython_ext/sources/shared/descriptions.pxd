cdef enum:
    MAX_JSON = 60_000  # bytes, of which one less may be used


cdef struct Json:
    size_t size  # MAX_JSON once it has not all fitted
    bint is_abridged  # the JSON would not give back something equal, of the same types
    char text[MAX_JSON]


cdef void put_raw(Json *json, const char *text) noexcept
cdef void put_type_name(Json *json, value) noexcept
cdef void put_field(Json *json, value, str name) noexcept
cdef void put_object(Json *json, value) noexcept
