// Zones, counters and subscribers for C++11 and later. There is nothing to link.
//
//     void solve(int rows) { SB_ZONE("solver", "solve", SB_FIELD("rows", rows)); ... }
//
// The manual is docs/tasks/trace-native-code.md.
#ifndef SWITCHBOARD_HPP
#define SWITCHBOARD_HPP

#include <sys/resource.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "switchboard.h"
#include "switchboard_source.h"

// SB_ZONE(domain, name, fields...) is a span from here to the end of the scope. The domain and the
// name are constant arrays, such as literals or __func__. The fields are evaluated only when a tool
// may be listening, so they should have no side effects.
//
// SB_FIELD(name, value) takes a bool, a number, an enum, a pointer or text, which is copied.
// SB_NAME(text) is a field that names this one call, in place of the zone's name.
// SB_COUNTER(name, value) reports a number that changes over time, in the domain `counters`.
//
// With SB_DISABLE defined, they are checked and compile to nothing.
#define SB_FIELD(name, ...) ::switchboard::detail::field(name, __VA_ARGS__)
#define SB_NAME(...) ::switchboard::detail::text_field("zone_name", __VA_ARGS__)

#ifdef SB_DISABLE
#define SB_ZONE(...) static_cast<void>(sizeof(::switchboard::detail::span_for(__VA_ARGS__)))
#define SB_COUNTER(name, ...) SB_ZONE("counters", name, SB_FIELD("value", __VA_ARGS__))
#else
#define SB_ZONE(...) SB_NUMBERED_ZONE_(__COUNTER__, __VA_ARGS__)
#define SB_COUNTER(name, ...)                                                                     \
    do {                                                                                          \
        ::switchboard::detail::Site &sb_counter_ = ::switchboard::detail::site_of([] {});         \
        if (sb_counter_.is_wanted()) ::switchboard::detail::count(sb_counter_, name, __VA_ARGS__); \
    } while (0)
#endif

// The span and the guard are two objects, so that the guard can stay in a register. A zone that is
// not wanted then writes nothing to memory.
#define SB_NUMBERED_ZONE_(number, ...) SB_DECLARE_ZONE_(number, __VA_ARGS__)
#define SB_DECLARE_ZONE_(number, ...)                                                         \
    ::switchboard::detail::Site &sb_site_##number = ::switchboard::detail::site_of([] {});    \
    decltype(::switchboard::detail::span_for(__VA_ARGS__)) sb_span_##number;                  \
    const ::switchboard::detail::Guard<decltype(sb_span_##number)> sb_zone_##number(          \
        sb_site_##number.is_wanted() ? sb_span_##number.enter(sb_site_##number, __VA_ARGS__)  \
                                     : nullptr)

// Each executable and shared library has its own copy of what is hidden, whatever the compiler's
// flags. So libraries built with different releases do not mix, and each can be unloaded.
#define SB_HIDDEN_ __attribute__((visibility("hidden")))
#define SB_INLINE_ SB_HIDDEN_ __attribute__((always_inline)) inline
#define SB_RARE_ SB_HIDDEN_ __attribute__((cold, noinline))

#ifdef SB_DISABLE
extern "C" SB_HIDDEN_ uintptr_t sb_zones_table_;
#else
extern "C" {

// This file's table, or one of the states below.
SB_HIDDEN_ __attribute__((weak, used)) uintptr_t sb_zones_table_;

// A board that is made later finds that word through this note, and announces itself there.
__asm__(".pushsection .note.switchboard, \"a\", %note\n"
        ".balign 4\n"
        ".long 12, 4, 1\n"
        ".asciz \"switchboard\"\n"
        ".long sb_zones_table_ - .\n"
        ".popsection");

// It is defined only where a command runs a Python, which then makes its board before the first
// zone. That zone may come under the GIL, where it cannot wait for the tools to start.
extern void sb_zones_loaded_() __asm__("sb_zones_loaded_v1")
    __attribute__((weak, visibility("default")));

__attribute__((constructor)) static inline void sb_announce_zones_() {
    if (sb_zones_loaded_) sb_zones_loaded_();
}
}
#endif

namespace switchboard {
namespace detail {

// ---- Finding the board ------------------------------------------------------------------------

enum : uintptr_t { NOT_ASKED, NO_BOARD, BOARD_ANNOUNCED };

extern "C" int sb_process_id_() __asm__("getpid") __attribute__((visibility("default")));

SB_INLINE_ const sb_api *table() noexcept {
    return reinterpret_cast<const sb_api *>(__atomic_load_n(&sb_zones_table_, __ATOMIC_RELAXED));
}

// Has each command that wants this process's zones say why they are missing.
SB_RARE_ inline void tell_commands(const char *cause) noexcept {
    rlimit most;  // A write past it would kill the program.
    if (getrlimit(RLIMIT_FSIZE, &most) == 0 && most.rlim_cur < 4096) return;
    const char *folder = sb_get_variable_("SWITCHBOARD_RUNS");
    for (int size; folder && (size = static_cast<int>(std::strcspn(folder, "\n"))) > 0;) {
        char path[4096];
        std::snprintf(path, sizeof path, "%.*s/wants-%s", size, folder, SB_ZONES);
        if (std::FILE *wish = std::fopen(path, "r+e")) {
            std::fclose(wish);
            std::snprintf(path, sizeof path, "%.*s/%d.problem", size, folder, sb_process_id_());
            if (std::FILE *file = std::fopen(path, "we")) {
                std::fprintf(file, "%s: %s", program_invocation_short_name, cause);
                std::fclose(file);
            }
        }
        folder += size + (folder[size] != '\0');
    }
}

// Returns the board's table, which a command's tools may first have to make; or nullptr.
SB_RARE_ inline const sb_api *find_table() noexcept {
    const sb_api *api = sb_find_table_(1);
    if (api == nullptr) {
        if (sb_runtime_starts_) {
            sb_runtime_starts_(SB_ZONES);
        } else if (!sb_start_tools_(SB_ZONES)) {
            tell_commands("its zones, since it cannot load libswitchboard.so: if it is linked "
                          "with -static, leave that out");
        }
        api = sb_find_table_(1);
    }
    if (api == nullptr || sb_fits_(api)) return api;
    std::fprintf(stderr, "switchboard: zones that were built for another release are off: %s\n",
                 api->version > SB_API_VERSION ? "rebuild them" : "upgrade switchboard");
    return nullptr;
}

// Returns whether this file has a table. If a board announces itself during the search, the
// exchange fails and the search is repeated.
SB_RARE_ inline bool has_table() noexcept {
    const int error = errno;
    uintptr_t seen = __atomic_load_n(&sb_zones_table_, __ATOMIC_ACQUIRE);
    while (seen == NOT_ASKED || seen == BOARD_ANNOUNCED) {
        const sb_api *api = find_table();
        const uintptr_t found = api ? reinterpret_cast<uintptr_t>(api) : uintptr_t{NO_BOARD};
        if (__atomic_compare_exchange_n(&sb_zones_table_, &seen, found, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            seen = found;
        else if (api && seen == NO_BOARD)  // Another thread gave up before the board was ready.
            __atomic_store_n(&sb_zones_table_, seen = found, __ATOMIC_RELEASE);
    }
    errno = error;
    return seen != NO_BOARD;
}

// ---- Fields -----------------------------------------------------------------------------------

// Every field takes eight bytes of the payload, and integers and reals are widened. So the
// instances of a template mostly share one layout.
union Value {
    bool flag;
    int64_t int64;
    uint64_t uint64;
    double real;
    const char *text;
};

struct Field {
    const char *name;
    uint32_t type;
    Value value;
    size_t size;  // of text
};

template <bool condition> using FieldIf = typename std::enable_if<condition, Field>::type;

SB_INLINE_ Field bits_field(const char *name, uint32_t type, uint64_t bits) noexcept {
    Field made = {name, type, {}, 0};
    made.value.uint64 = bits;
    return made;
}

SB_INLINE_ Field sized_text_field(const char *name, const char *text, size_t size) noexcept {
    Field made = {name, SB_STRING, {}, size};
    made.value.text = text;
    return made;
}

SB_INLINE_ Field text_field(const char *name, const char *text) noexcept {
    return sized_text_field(name, text, text ? std::strlen(text) : 0);
}

// This takes std::string, std::string_view and their like.
template <class T>
SB_INLINE_ auto text_field(const char *name, const T &text)
    -> FieldIf<std::is_convertible<decltype(text.data() + text.size()), const char *>::value> {
    return sized_text_field(name, text.size() ? text.data() : "", static_cast<size_t>(text.size()));
}

template <class T>
SB_INLINE_ auto field(const char *name, const T &text)
    -> decltype(FieldIf<std::is_class<T>::value>(text_field(name, text))) {
    return text_field(name, text);
}

SB_INLINE_ Field field(const char *name, const char *text) noexcept {
    return text_field(name, text);
}

template <class T>
SB_INLINE_ FieldIf<!std::is_same<const T, const char>::value> field(const char *name,
                                                                    T *pointer) noexcept {
    return bits_field(name, SB_POINTER, reinterpret_cast<uintptr_t>(pointer));
}

template <class T>
SB_INLINE_ FieldIf<std::is_integral<T>::value> field(const char *name, T number) noexcept {
    static_assert(sizeof(T) <= sizeof(Value), "a field holds 64 bits at most");
    const uint32_t type = std::is_same<T, bool>::value ? SB_BOOL
                          : std::is_signed<T>::value   ? SB_INT64
                                                       : SB_UINT64;
    return bits_field(name, type, static_cast<uint64_t>(number));
}

template <class T>
SB_INLINE_ FieldIf<std::is_enum<T>::value> field(const char *name, T choice) noexcept {
    return field(name, static_cast<typename std::underlying_type<T>::type>(choice));
}

template <class T>
SB_INLINE_ FieldIf<std::is_floating_point<T>::value> field(const char *name, T number) noexcept {
    Field made = {name, SB_DOUBLE, {}, 0};
    made.value.real = static_cast<double>(number);
    return made;
}

// ---- Sites ------------------------------------------------------------------------------------

// A zone's domain or name. It is read only once, so it must be a constant.
struct Name {
    template <size_t size> SB_INLINE_ Name(const char (&given)[size]) noexcept : text(given) {
        static_assert(size > 1 && size <= SB_MAX_NAME + 1, "a name has 1 to 255 bytes");
    }
    template <size_t size> Name(char (&use_SB_NAME_for_a_name_that_changes)[size]) = delete;

    const char *text;
};

// One place in the source that has a zone or a counter.
struct Site {
    SB_INLINE_ bool is_wanted() const noexcept {
        if (__builtin_expect(__atomic_load_n(&sb_zones_table_, __ATOMIC_RELAXED) == NO_BOARD, 1))
            return false;
        const sb_callback *known = callback();
        return __builtin_expect(known != nullptr, 1) ? sb_active(known) : has_table();
    }

    // Once this is set, so is the file's table.
    SB_INLINE_ sb_callback *callback() const noexcept {
        return __atomic_load_n(&declared, __ATOMIC_ACQUIRE);
    }

    // A site that the board refuses, as for two fields of one name, says so once and stays silent.
    SB_RARE_ sb_callback *declare(const char *domain, const char *name,
                                  const sb_layout *layout) noexcept {
        static sb_callback unheard;
        const int error = errno;
        sb_callback *found = table()->declare_zone(domain, name, layout);
        if (found == nullptr)
            std::fprintf(stderr, "switchboard: the zone %s of %s is off: %s\n", name, domain,
                         table()->last_error());
        __atomic_store_n(&declared, found ? found : &unheard, __ATOMIC_RELEASE);
        errno = error;
        return found;
    }

    sb_callback *declared;
};

// The type of a lambda is unique to its place. A static variable in the user's own inline function
// would be a unique symbol, which keeps a library from being unloaded.
template <class Place> SB_INLINE_ Site &site_of(Place) noexcept {
    static Site site;
    return site;
}

// ---- Zones and counters -----------------------------------------------------------------------

SB_INLINE_ sb_field described(const char *name, uint32_t type) noexcept {
    return {name, type, 0, 0, 0, nullptr, nullptr, 0, 0};
}

SB_INLINE_ size_t text_size() noexcept { return 0; }

template <class... Rest> SB_INLINE_ size_t text_size(Field first, Rest... rest) noexcept {
    return (first.type == SB_STRING ? first.size + 1 : 0) + text_size(rest...);
}

SB_INLINE_ void keep(Value *, char *) noexcept {}

// Stores the fields' values, and copies their text into `room`. Without room, text is left out.
template <class... Rest>
SB_INLINE_ void keep(Value *value, char *room, Field first, Rest... rest) noexcept {
    *value = first.value;
    if (first.type == SB_STRING && first.value.text && (value->text = room) != nullptr) {
        std::memcpy(room, first.value.text, first.size);
        room += first.size;
        *room++ = '\0';
    }
    keep(value + 1, room, rest...);
}

// The storage of an open zone with that many fields. Handlers read the payload again at the exit,
// when the caller's text may be gone, so the zone keeps copies.
template <size_t count> struct Span {
    template <class... Fields>
    SB_INLINE_ Span *enter(Site &site, Name domain, Name name, Fields... fields) noexcept {
        sb_callback *callback = site.callback();
        if (__builtin_expect(callback == nullptr, 0))
            callback = declare(site, domain, name, {described(fields.name, fields.type)...});
        const size_t size = text_size(fields...);
        long_text = size > sizeof short_text ? static_cast<char *>(std::malloc(size)) : nullptr;
        keep(values, size > sizeof short_text ? long_text : short_text, fields...);
        table()->enter(callback, values, &span);
        return this;
    }

    SB_INLINE_ void exit() noexcept {
        table()->exit(&span, nullptr);
        if (long_text) std::free(long_text);
    }

    SB_RARE_ static sb_callback *declare(Site &site, Name domain, Name name,
                                         sb_field (&&fields)[count]) noexcept {
        for (uint32_t at = 0; at < count; at++) fields[at].offset = at * uint32_t{sizeof(Value)};
        const sb_layout layout = {count * sizeof(Value), count, fields, nullptr};
        return site.declare(domain.text, name.text, &layout);
    }

    sb_span span;
    Value values[count];
    char *long_text, short_text[120];
};

template <> struct Span<0> {
    SB_INLINE_ Span *enter(Site &site, Name domain, Name name) noexcept {
        sb_callback *callback = site.callback();
        if (__builtin_expect(callback == nullptr, 0))
            callback = site.declare(domain.text, name.text, nullptr);
        table()->enter(callback, nullptr, &span);
        return this;
    }

    SB_INLINE_ void exit() noexcept { table()->exit(&span, nullptr); }

    sb_span span;
};

template <class... Fields> Span<sizeof...(Fields)> span_for(Name, Name, const Fields &...);

template <class OpenSpan> class Guard {
  public:
    SB_INLINE_ explicit Guard(OpenSpan *entered) noexcept : span(entered) {}
    Guard(const Guard &) = delete;
    Guard &operator=(const Guard &) = delete;

    SB_INLINE_ ~Guard() {
        if (span) span->exit();
    }

  private:
    OpenSpan *const span;
};

// Every counter has one layout, so that places with different types of number share a counter.
template <class T> SB_INLINE_ void count(Site &site, Name name, T value) noexcept {
    static_assert(std::is_arithmetic<T>::value, "a counter's value is a number");
    const Field given = field("value", +value);
    sb_number number;
    number.type = given.type;
    std::memcpy(&number.value, &given.value, sizeof number.value);
    sb_callback *callback = site.callback();
    if (__builtin_expect(callback == nullptr, 0)) {
        const sb_field only = described("value", SB_NUMBER);
        const sb_layout layout = {sizeof number, 1, &only, nullptr};
        callback = site.declare("counters", name.text, &layout);
    }
    table()->emit(callback, &number);
}

}  // namespace detail
}  // namespace switchboard

#undef SB_HIDDEN_
#undef SB_INLINE_
#undef SB_RARE_

// ---- Subscribers, which report errors by exceptions ---------------------------------------------

#ifdef __cpp_exceptions
#include <stdexcept>
#include <utility>

namespace switchboard {
inline namespace v2 {

// A call of the C table has failed. `status` is one of its negative statuses.
struct Error : std::runtime_error {
    Error(int code, const char *cause) : std::runtime_error(cause), status(code) {}

    int status;
};

// Returns the event's payload, or nullptr if it has none or Python has emitted it.
template <class Payload> const Payload *payload(const sb_event &event) noexcept {
    return event.flags & SB_PYOBJECT ? nullptr : static_cast<const Payload *>(event.data);
}

// One tool on the default board. It owns its handlers, and its destructor waits until none of them
// is running. So declare it after the members that they use. It is safe to share between threads.
class Subscriber {
  public:
    // The table is that of sb_import, sb_start or an sb_tool.
    Subscriber(const sb_api *table, const char *name) : api(table) {
        if (api == nullptr) throw Error(SB_INVALID, "the table is NULL: switchboard did not start");
        check(api->subscriber(api->default_board(), name, &number));
    }

    Subscriber(Subscriber &&other) noexcept { swap(other); }

    Subscriber &operator=(Subscriber &&other) noexcept {
        Subscriber(std::move(other)).swap(*this);
        return *this;
    }

    // Inside a handler it cannot wait, so there it leaves the handlers' memory alone.
    ~Subscriber() {
        if (number == 0 || api->close(number, __builtin_inf()) != SB_OK) return;
        while (Handler *first = handlers) {
            handlers = first->next;
            delete first;
        }
    }

    // Calls `function(const sb_event &)` for the callbacks of that name or glob, those that are
    // still to come included. It may run on several threads at once. What it throws is counted.
    template <class Function>
    void on(const char *domain, const char *name_or_glob, Function function,
            sb_options options = sb_options()) {
        Handler *added = new HandlerOf<Function>(std::move(function));
        added->next = __atomic_load_n(&handlers, __ATOMIC_RELAXED);
        while (!__atomic_compare_exchange_n(&handlers, &added->next, added, false, __ATOMIC_RELEASE,
                                            __ATOMIC_RELAXED)) {}
        options.flags |= SB_PENDING;
        check(api->register_handler(number, sb_named(domain, name_or_glob),
                                    &HandlerOf<Function>::call, added, &options));
    }

    // Returns how many exceptions its handlers have thrown.
    uint64_t errors() const noexcept {
        uint64_t total = 0;
        for (Handler *each = __atomic_load_n(&handlers, __ATOMIC_ACQUIRE); each; each = each->next)
            total += __atomic_load_n(&each->errors, __ATOMIC_RELAXED);
        return total;
    }

    // Attaches a source to the board, such as "opencl". It takes the GIL.
    void attach(const char *source) { check(api->attach(api->default_board(), source)); }

    // Ends a session: delivers what the devices still owe, and then nothing until `reenable`.
    // Returns whether that took no more than `timeout` seconds.
    bool finalize(double timeout = 5) {
        return check(api->finalize_subscriber(number, timeout)) == SB_OK;
    }

    void reenable() { check(api->reenable_subscriber(number)); }

    // Returns its number, for the other functions of the C table.
    sb_subscriber handle() const noexcept { return number; }

  private:
    struct Handler {
        virtual ~Handler() {}

        Handler *next = nullptr;
        uint64_t errors = 0;
    };

    template <class Function> struct HandlerOf : Handler {
        explicit HandlerOf(Function &&given) : function(std::move(given)) {}

        static void call(const sb_event *event, void *user) noexcept {
            HandlerOf *self = static_cast<HandlerOf *>(static_cast<Handler *>(user));
            try {
                self->function(*event);
            } catch (...) {
                __atomic_fetch_add(&self->errors, 1, __ATOMIC_RELAXED);
            }
        }

        Function function;
    };

    int check(int status) const {
        if (status < 0) throw Error(status, api->last_error());
        return status;
    }

    void swap(Subscriber &other) noexcept {
        std::swap(api, other.api);
        std::swap(number, other.number);
        std::swap(handlers, other.handlers);
    }

    const sb_api *api = nullptr;
    sb_subscriber number = 0;
    Handler *handlers = nullptr;
};

}  // namespace v2
}  // namespace switchboard
#endif

#endif
