// A profiler in the manner of Kineto's. It registers once, lets go of the runtime after each
// session, and takes it again for the next. It works on any runtime that feeds `device`.
#pragma once

#include <switchboard.hpp>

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
    explicit Profiler(const char *source) : tool(start(), "profiler") {
        tool.attach(source);
        tool.on("device", "completed", [this](const sb_event &event) {
            if (auto *work = switchboard::payload<sb_device_completed>(event)) add(*work);
        });
    }

    // Ends a session. The registration stays, but nothing is heard until `resume`. Other tools go
    // on, and the runtime is given back if there are none.
    Table stop() {
        tool.finalize();
        std::lock_guard<std::mutex> held(mutex);
        return std::exchange(table, {});
    }

    void resume() { tool.reenable(); }

  private:
    static const sb_api *start() {
        const char *problem;
        if (const sb_api *sb = sb_start(&problem)) return sb;
        throw std::runtime_error(problem);
    }

    // It may run on a thread of the runtime's.
    void add(const sb_device_completed &work) {
        std::lock_guard<std::mutex> held(mutex);
        Totals &totals = table[work.kernel ? work.kernel : "(copies and fills)"];
        totals.launches++;
        totals.device_ns += work.end_ns - work.start_ns;
    }

    std::mutex mutex;
    Table table;
    switchboard::Subscriber tool;  // last, so that its handler has stopped before the others go
};
