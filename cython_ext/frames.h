/* Walking this thread's own Python frames, through CPython's internal structures. The public
 * functions make frame objects, which needs the GIL. Nothing here allocates or counts references:
 * while a thread is in a C call, only that thread could change its frames or let their code go.
 */
#include <Python.h>

#define Py_BUILD_CORE
#if PY_VERSION_HEX >= 0x030E0000
#include <internal/pycore_interpframe.h>
#else
#include <internal/pycore_frame.h>
#endif
#undef Py_BUILD_CORE

typedef struct {
    void *next; /* the frame to look at; at first, sb_innermost_frame() */
    PyObject *file, *function;
    const unsigned char *lines, *lines_end; /* the code's location table */
    int first_line, instruction;
} sb_frame_walk;

static inline void *sb_innermost_frame(void) {
    PyThreadState *state = PyGILState_GetThisThreadState();
    if (state == NULL) return NULL;
#if PY_VERSION_HEX >= 0x030D0000
    return state->current_frame;
#else
    return state->cframe->current_frame;
#endif
}

/* Fills in the next frame outwards. 0 if there is none. */
static inline int sb_next_frame(sb_frame_walk *walk) {
    _PyInterpreterFrame *frame = (_PyInterpreterFrame *)walk->next;
    while (frame != NULL && _PyFrame_IsIncomplete(frame)) frame = frame->previous;
    if (frame == NULL) return 0;
#if PY_VERSION_HEX >= 0x030D0000
    PyCodeObject *code = _PyFrame_GetCode(frame);
#else
    PyCodeObject *code = frame->f_code;
#endif
    walk->next = frame->previous;
    walk->file = code->co_filename;
    walk->function = code->co_qualname;
    walk->lines = (const unsigned char *)PyBytes_AS_STRING(code->co_linetable);
    walk->lines_end = walk->lines + PyBytes_GET_SIZE(code->co_linetable);
    walk->first_line = code->co_firstlineno;
    walk->instruction = _PyInterpreterFrame_LASTI(frame);
    return 1;
}
