// Uses switchboard::Subscriber on the zones of zones.cpp.
#include <switchboard.hpp>

#include <memory>

#define CHECK(condition) \
    if (!(condition)) return __LINE__

template <class Function> static int status_of(Function function) {
    try {
        function();
    } catch (const switchboard::Error &error) {
        return error.status;
    }
    return SB_OK;
}

// `solve` has two zones.
extern "C" int failing_line(void (*solve)()) {
    const sb_api *sb = sb_import();
    auto calls = std::make_shared<int>(0);
    {
        switchboard::Subscriber first(sb, "tool");
        first.on(SB_ZONES, "*", [calls](const sb_event &) { ++*calls; }, {0, SB_EXIT, 0});
        first.on("solver", "step", [](const sb_event &) { throw 1; });
        solve();
        CHECK(*calls == 2 && first.errors() == 2);

        switchboard::Subscriber tool = std::move(first);
        CHECK(tool.finalize(60));
        solve();
        tool.reenable();
        solve();
        CHECK(*calls == 4 && tool.errors() == 4);

        CHECK(status_of([&] { tool.on("", "*", [](const sb_event &) {}); }) == SB_INVALID);
        CHECK(status_of([&] { tool.attach("no such source"); }) == SB_SOURCE);
        CHECK(status_of([] { switchboard::Subscriber(nullptr, "tool"); }) == SB_INVALID);

        tool = switchboard::Subscriber(sb, "another");
        CHECK(calls.use_count() == 1);
        tool.on("solver", "solve", [calls](const sb_event &) { ++*calls; });
    }
    solve();
    CHECK(*calls == 4 && calls.use_count() == 1);

    // One that is destroyed by its own handler must not free that handler under its feet.
    static switchboard::Subscriber *doomed;
    static int after;
    doomed = new switchboard::Subscriber(sb, "doomed");
    int *counted = &after;
    doomed->on("solver", "*", [counted](const sb_event &) { delete doomed, ++*counted; });
    solve();
    CHECK(after == 1);
    return 0;
}
