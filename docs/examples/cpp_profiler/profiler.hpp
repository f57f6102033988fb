// A profiler in the manner of Kineto's. It registers once, lets go of the runtime after each
// session, and takes it again for the next. It works on any runtime that feeds `device`.
#pragma once

#include <switchboard.h>

#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

class Profiler {
  public:
    struct Totals {
        uint64_t launches = 0, device_ns = 0;
    };
    using Table = std::map<std::string, Totals>;

    // Make it before the runtime's first call.
    explicit Profiler(const char *source) {
        const char *problem;
        if (!(sb = sb_start(&problem))) throw std::runtime_error(problem);
        sb_board *board = sb->default_board();
        check(sb->attach(board, source));
        check(sb->subscriber(board, "profiler", &tool));
        check(sb->register_handler(tool, sb_named("device", "completed"), on_completed, this,
                                   nullptr));
    }

    ~Profiler() { sb->close(tool, TIMEOUT); }

    // Ends a session. The registration stays, but nothing is heard until `resume`. Other tools go
    // on, and the runtime is given back if there are none.
    Table stop() {
        check(sb->finalize_subscriber(tool, TIMEOUT));
        std::lock_guard<std::mutex> held(mutex);
        return std::exchange(table, {});
    }

    void resume() { check(sb->reenable_subscriber(tool)); }

  private:
    static constexpr double TIMEOUT = 5;

    // It may run on a thread of the runtime's.
    static void on_completed(const sb_event *event, void *user) noexcept {
        if (event->flags & SB_PYOBJECT) return; // Python emitted it, so `data` is no structure
        auto *self = static_cast<Profiler *>(user);
        auto *work = static_cast<const sb_device_completed *>(event->data);
        std::lock_guard<std::mutex> held(self->mutex);
        Totals &totals = self->table[work->kernel ? work->kernel : "(copies and fills)"];
        totals.launches++;
        totals.device_ns += work->end_ns - work->start_ns;
    }

    void check(int status) const {
        if (status < 0) throw std::runtime_error(sb->last_error());
    }

    const sb_api *sb;
    sb_subscriber tool;
    std::mutex mutex;
    Table table;
};
