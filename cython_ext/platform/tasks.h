/* Telling which asyncio task or greenlet this thread is running, through CPython's internal
 * structures. As in frames.h, nothing here needs the GIL: only this thread changes what is read.
 */
#include "platform/frame_structs.h"

/* The coroutine that an event loop has resumed, or NULL. Frames that await each other are
 * adjacent, so it is the outermost of the innermost such run. A task that starts eagerly, or in a
 * nested loop, thus differs from the one below it on the stack.
 */
static inline void *sb_running_coroutine(PyThreadState *state) {
    /* Each generator or coroutine that is running has put an item on this stack. */
    if (state->exc_info == NULL || state->exc_info->previous_item == NULL) return NULL;
    _PyInterpreterFrame *frame = sb_innermost_frame_of(state), *found = NULL;
    for (; frame != NULL; frame = frame->previous) {
        if (frame->owner == FRAME_OWNED_BY_GENERATOR) {
            if (sb_code_of(frame)->co_flags & (CO_COROUTINE | CO_ASYNC_GENERATOR)) found = frame;
        } else if (found != NULL && frame->owner == FRAME_OWNED_BY_THREAD) {
            break;
        }
    }
    return found != NULL ? (char *)found - offsetof(PyGenObject, gi_iframe) : NULL;
}

/* Each greenlet keeps its frames in a list of chunks of its own, whose first lasts as it does. */
static inline void *sb_oldest_chunk(PyThreadState *state) {
    _PyStackChunk *chunk = state->datastack_chunk;
    while (chunk != NULL && chunk->previous != NULL) chunk = chunk->previous;
    return chunk;
}

#define sb_state_number(state) ((state)->id)
#define sb_context_of(state) ((void *)(state)->context)

static inline int sb_is_dead_reference(PyObject *reference) {
    return __atomic_load_n(&((PyWeakReference *)reference)->wr_object, __ATOMIC_RELAXED) == Py_None;
}
