/* Ending the Python thread state of a native thread, which CPython's API leaves to that thread.
 * But a thread that is ending must not wait for Python: whoever joins it may be holding the GIL.
 */
#include <Python.h>
#include <unistd.h>

#ifdef Py_GIL_DISABLED
#define Py_BUILD_CORE
#include <internal/pycore_interp.h>
#include <internal/pycore_pystate.h>
#undef Py_BUILD_CORE

#define SB_FREE_THREADED 1

/* Runs as `state`, since its free lists are found through the current one. What could run
 * destructors, or refill those lists after they are emptied, is passed to `put_off`.
 */
static void sb_attach_and_delete(PyThreadState *state, void (*put_off)(PyObject *)) {
    PyObject **owned[] = {&state->threading_local_sentinel, &state->threading_local_key,
                          &state->context, &state->dict};
    for (size_t i = 0; i < sizeof owned / sizeof *owned; i++) {
        PyObject *object = *owned[i];
        *owned[i] = NULL;
        if (object != NULL) put_off(object);
    }
    state->_status.bound_gilstate = 0; /* so that attaching binds it to this thread */
    PyEval_RestoreThread(state);
    PyThreadState_Clear(state);
    PyThreadState_DeleteCurrent();
}

static void sb_delete_foreign_state(PyThreadState *state, void (*put_off)(PyObject *)) {
    PyThreadState *own = PyEval_SaveThread();
    sb_attach_and_delete(state, put_off);
    PyEval_RestoreThread(own);
}

/* Without a GIL, a state owns a heap that is known by the thread's address, which the next thread
 * takes over. So the state had better go with its thread, and can unless the world stays stopped.
 * 0 if the state is still there.
 */
static int sb_delete_own_state(PyThreadState *state, void (*put_off)(PyObject *)) {
    for (int tries = 0; _Py_atomic_load_int(&state->state) != _Py_THREAD_DETACHED; tries++) {
        if (tries == 2000) return 0;
        usleep(500);
    }
    if (_Py_atomic_load_int(&state->interp->ceval.gil->enabled)) return 0;
    sb_attach_and_delete(state, put_off);
    return 1;
}

#else

#define SB_FREE_THREADED 0

static void sb_delete_foreign_state(PyThreadState *state, void (*put_off)(PyObject *)) {
    (void)put_off;
    PyThreadState_Clear(state);
#if PY_VERSION_HEX >= 0x030C0000
    /* Deleting a bound state would unbind the calling thread's own instead. */
    state->_status.bound_gilstate = 0;
#endif
    PyThreadState_Delete(state);
}

#define sb_delete_own_state(state, put_off) ((void)(state), (void)(put_off), 0)

#endif
