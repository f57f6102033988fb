// The peer: the design of Kineto's CuptiCallbackApi. A switch picks a list of function pointers,
// which is walked under a shared lock. It is a library of its own, as the board is.
#include <list>
#include <mutex>
#include <shared_mutex>

namespace {
using Handler = void (*)(unsigned domain, unsigned id, const void *data);
std::shared_timed_mutex lock;
std::list<Handler> launches, contexts, streams;

std::list<Handler> *list_for(unsigned domain, unsigned id) {
    switch (domain) {
    case 2: return id == 211 ? &launches : nullptr;
    case 3: return id == 1 ? &contexts : id == 2 ? &streams : nullptr;
    default: return nullptr;
    }
}
}  // namespace

extern "C" void kineto_register(unsigned domain, unsigned id, Handler handler) {
    std::unique_lock<std::shared_timed_mutex> writing(lock);
    list_for(domain, id)->push_back(handler);
}

extern "C" void kineto_dispatch(unsigned domain, unsigned id, const void *data) {
    std::list<Handler> *handlers = list_for(domain, id);
    if (!handlers) return;
    std::shared_lock<std::shared_timed_mutex> reading(lock);
    for (Handler handler : *handlers) handler(domain, id, data);
}
