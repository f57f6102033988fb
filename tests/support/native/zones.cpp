// A library with zones. With -DPROGRAM it is a program, which runs what its arguments name.
#include <switchboard.hpp>

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>
#include <string>
#include <thread>

#define EXPORTED extern "C" __attribute__((visibility("default")))

enum class Method : short { direct = -3 };

// With a static variable in it, this would keep the library from being unloaded.
inline void step() { SB_ZONE("solver", __func__); }

template <class Number> void scale(Number by) { SB_ZONE("solver", "scale", SB_FIELD("by", by)); }

EXPORTED void solve() {
    SB_ZONE("solver", "solve");
    step();
}

EXPORTED int evaluations() {
    int count = 0;
    SB_ZONE("solver", "lazy", SB_FIELD("count", ++count));
    return count;
}

EXPORTED void fields(size_t length) {
    char changing[] = "before";
    const char *none = nullptr;
    SB_ZONE("solver", "fields", SB_FIELD("rows", -2), SB_FIELD("bytes", UINT64_MAX - 1),
            SB_FIELD("error", 0.5f), SB_FIELD("exact", true), SB_FIELD("method", Method::direct),
            SB_FIELD("at", reinterpret_cast<int *>(64)), SB_FIELD("none", none),
            SB_FIELD("changing", changing), SB_FIELD("temporary", std::string(length, 'x')));
    std::strcpy(changing, "after");
}

EXPORTED void named() {
    for (int number = 0; number < 2; number++) {
        SB_ZONE("io", "read", SB_NAME("file " + std::to_string(number)));
    }
}

EXPORTED void counted() {
    SB_COUNTER("depth", -1);
    SB_COUNTER("depth", size_t{7});
    SB_COUNTER("depth", 1.5);
}

EXPORTED void clashing() {
    scale(1), scale(2L), scale(0.5);
    SB_ZONE("device", "launch");
}

EXPORTED void refused() { SB_ZONE("solver", "twice", SB_FIELD("a", 1), SB_FIELD("a", 2)); }

EXPORTED void throwing() {
    try {
        SB_ZONE("solver", "throw");
        throw std::runtime_error("no");
    } catch (const std::runtime_error &) {
    }
}

#ifdef PROGRAM
static struct Early {
    Early() { SB_ZONE("life", "before main"); }
} early;

static void threads() {
    std::thread all[4];
    for (std::thread &each : all) each = std::thread(solve);
    for (std::thread &each : all) each.join();
}

static void forking() {
    SB_ZONE("life", "fork");
    if (fork() == 0) {
        { SB_ZONE("life", "child"); }
        _exit(0);
    }
    wait(nullptr);
}

static void dying() {
    SB_ZONE("life", "doomed");
    raise(SIGKILL);
}

int main(int count, char **words) {
    errno = 0;
    solve();
    if (errno) return 1;
    for (int at = 1; at < count; at++) {
        const std::string word = words[at];
        if (word == "all") fields(3), named(), counted(), throwing(), threads();
        if (word == "fork") forking();
        if (word == "die") dying();
    }
    std::printf("evaluated %d\n", evaluations());
}
#endif
