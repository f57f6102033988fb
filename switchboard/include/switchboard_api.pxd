# switchboard.h for Cython. Put switchboard.get_include() on both the Cython and the C include path.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t


cdef extern from "switchboard.h":
    ctypedef struct sb_api
    const sb_api *sb_import() except NULL


cdef extern from "switchboard.h" nogil:
    const uint32_t SB_API_VERSION, SB_ALL, SB_NEXT_ID, SB_MAX_ID, SB_MAX_NAME
    const uint64_t SB_NOT_KNOWN
    const char *SB_ZONES

    enum:
        SB_OK, SB_UNFINISHED, SB_NOT_REGISTERED, SB_INVALID, SB_UNKNOWN_DOMAIN
        SB_UNKNOWN_CALLBACK, SB_CONFLICT, SB_LIMIT, SB_CLOSED, SB_SOURCE, SB_NO_MEMORY
        SB_ENTER, SB_EXIT, SB_INSTANT, SB_PYOBJECT, SB_CUPTI, SB_SYMBOL, SB_ONCE, SB_PENDING
        SB_INT8, SB_INT16, SB_INT32, SB_INT64, SB_UINT8, SB_UINT16, SB_UINT32, SB_UINT64
        SB_BOOL, SB_FLOAT, SB_DOUBLE, SB_POINTER, SB_STRING, SB_CHAR, SB_STRUCT, SB_NUMBER
        SB_INDIRECT, SB_OUTPUT, SB_OPTIONAL, SB_STAMPED
        SB_DEVICE_LAUNCH, SB_DEVICE_COPY, SB_DEVICE_ALLOC, SB_DEVICE_FREE, SB_DEVICE_SYNC
        SB_DEVICE_CONTEXT_CREATED, SB_DEVICE_CONTEXT_DESTROYED
        SB_DEVICE_MODULE_LOADED, SB_DEVICE_MODULE_UNLOADED, SB_DEVICE_COMPLETED, SB_DEVICE_FILL

    ctypedef struct sb_board
    ctypedef struct sb_callback
    ctypedef uint64_t sb_subscriber

    ctypedef struct sb_event:
        uint32_t size, domain, callback
        uint16_t site, flags
        uint64_t correlation
        const void *data
        const void *result
        uint64_t *slot
        const void *native
        const char *name

    ctypedef void (*sb_handler)(const sb_event *event, void *user) noexcept nogil

    ctypedef struct sb_span:
        pass

    ctypedef struct sb_origin:
        uint64_t correlation
        const void *native
        uint16_t flags

    ctypedef struct sb_stamp:
        uint64_t time_ns, task
        uint32_t thread

    ctypedef struct sb_number:
        uint32_t type
        int64_t int64 "value.int64"
        uint64_t uint64 "value.uint64"
        double real "value.real"

    ctypedef struct sb_layout

    ctypedef struct sb_field:
        const char *name
        uint32_t type, offset, flags, length
        const char *counter
        const sb_layout *layout
        uint16_t bit_offset, bit_width

    ctypedef struct sb_layout:
        uint32_t size, field_count
        const sb_field *fields
        const sb_field *result

    ctypedef struct sb_declaration:
        const char *name
        uint32_t id
        const sb_layout *layout

    ctypedef struct sb_selector:
        const char *domain
        const char *name
        uint32_t id

    ctypedef struct sb_options:
        uint32_t flags, site
        int32_t priority

    ctypedef struct sb_stats:
        uint64_t size, dropped, errors, registrations

    ctypedef struct sb_api:
        uint32_t version, size
        const char *(*last_error)() noexcept nogil
        sb_board *(*default_board)() noexcept nogil
        sb_board *(*board_of)(void *python_board) noexcept
        sb_callback *(*find)(sb_board *, const char *domain, const char *name) noexcept nogil
        sb_callback *(*lookup)(sb_board *, uint32_t domain, uint32_t id) noexcept nogil
        int (*emit)(sb_callback *, const void *data) noexcept nogil
        int (*enter)(sb_callback *, const void *data, sb_span *) noexcept nogil
        int (*exit)(sb_span *, const void *result) noexcept nogil
        int (*add_domain)(sb_board *, const char *, const sb_declaration *, size_t) noexcept nogil
        int (*add_callback)(sb_board *, const char *, const sb_declaration *) noexcept nogil
        int (*remove_domain)(sb_board *, const char *, double timeout) noexcept nogil
        int (*domain_id)(sb_board *, const char *, uint32_t *id) noexcept nogil
        int (*subscriber)(sb_board *, const char *name, sb_subscriber *) noexcept nogil
        int (*close)(sb_subscriber, double timeout) noexcept nogil
        int (*register_handler)(
            sb_subscriber, sb_selector, sb_handler, void *user, const sb_options *
        ) noexcept nogil
        int (*unregister_handler)(
            sb_subscriber, sb_selector, sb_handler, void *user, double timeout
        ) noexcept nogil
        int (*enable)(sb_subscriber, sb_selector) noexcept nogil
        int (*disable)(sb_subscriber, sb_selector) noexcept nogil
        int (*is_enabled)(sb_subscriber, sb_selector) noexcept nogil
        int (*attach)(sb_board *, const char *source) noexcept nogil
        int (*flush)(sb_board *, double timeout) noexcept nogil
        int (*finalize)(sb_board *, double timeout) noexcept nogil
        int (*reenable)(sb_board *) noexcept nogil
        int (*stats)(sb_board *, sb_stats *) noexcept nogil
        int (*emit_from)(sb_callback *, const void *data, const sb_origin *) noexcept nogil
        int (*enter_from)(
            sb_callback *, const void *data, sb_span *, const sb_origin *
        ) noexcept nogil
        int (*exit_from)(
            sb_span *, const void *data, const void *result, const sb_origin *
        ) noexcept nogil
        void (*abandon)(sb_span *) noexcept nogil
        int (*is_echo)(sb_callback *) noexcept nogil
        uint64_t (*next_launch)(sb_callback *) noexcept nogil
        sb_callback *(*find_or_add)(sb_callback *sibling, const sb_declaration *) noexcept nogil
        int (*collect)(sb_board *, double timeout, uint64_t *dropped) noexcept nogil
        int (*push_external_id)(uint64_t id) noexcept nogil
        uint64_t (*pop_external_id)() noexcept nogil
        uint64_t (*external_id)() noexcept nogil
        const void *unwritten
        sb_callback *(*declare_zone)(const char *, const char *, const sb_layout *) noexcept nogil
        int (*emit_at)(
            sb_callback *, const void *data, const sb_origin *, const sb_stamp *
        ) noexcept nogil
        int (*enter_at)(
            sb_callback *, const void *data, sb_span *, const sb_origin *, const sb_stamp *
        ) noexcept nogil
        int (*exit_at)(
            sb_span *, const void *data, const void *result, const sb_origin *, const sb_stamp *
        ) noexcept nogil
        void (*stamp)(const sb_event *, sb_stamp *) noexcept nogil
        uint64_t (*task)() noexcept nogil
        int (*flush_subscriber)(sb_subscriber, double timeout) noexcept nogil
        int (*finalize_subscriber)(sb_subscriber, double timeout) noexcept nogil
        int (*reenable_subscriber)(sb_subscriber) noexcept nogil
        int (*subscriber_stats)(sb_subscriber, sb_stats *) noexcept nogil
        int (*is_finalized)(sb_board *) noexcept nogil

    bint sb_active(const sb_callback *callback)
    void sb_span_clear(sb_span *span)
    bint sb_span_is_open(const sb_span *span)
    uint64_t sb_span_correlation(const sb_span *span)
    sb_selector sb_named(const char *domain, const char *name_or_glob)
    sb_selector sb_numbered(const char *domain, uint32_t id_or_all)

    ctypedef struct sb_device_launch:
        const char *runtime
        const char *kernel
        uint64_t index
        uint64_t grid[3]
        uint64_t block[3]
        uint64_t shared, stream, function
        uint8_t auto_block, graph, captured
        uint64_t device, context, external_id

    ctypedef struct sb_device_copy:
        const char *runtime
        uint64_t bytes, source, destination, stream
        uint8_t from_device, to_device, blocking, unified, captured
        uint64_t device, context, external_id

    ctypedef struct sb_device_fill:
        const char *runtime
        uint64_t bytes, destination, stream
        uint8_t captured
        uint64_t device, context, external_id

    ctypedef struct sb_device_memory:
        const char *runtime
        uint64_t address, bytes, context

    ctypedef struct sb_device_sync:
        const char *runtime
        uint64_t stream

    ctypedef struct sb_device_context:
        const char *runtime
        uint64_t context

    ctypedef struct sb_device_module:
        const char *runtime
        uint64_t module, context

    ctypedef struct sb_device_completed:
        const char *runtime
        const char *kernel
        uint64_t start_ns, end_ns, stream, bytes
        uint64_t device, context, external_id
        uint64_t grid[3]
        uint64_t block[3]
        uint64_t grid_id, graph_id, node_id
        uint8_t fill
