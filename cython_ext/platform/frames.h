/* Walking this thread's own Python frames, through CPython's internal structures. The public
 * functions make frame objects, which needs the GIL. Nothing here allocates or counts references:
 * while a thread is in a C call, only that thread could change its frames or let their code go.
 */
#include "platform/frame_structs.h"

/* sb_frame_walk is declared in frames.pxd. */

static inline void *sb_innermost_frame(void) {
    PyThreadState *state = PyGILState_GetThisThreadState();
    return state != NULL ? sb_innermost_frame_of(state) : NULL;
}

#if defined(Py_GIL_DISABLED) && PY_VERSION_HEX >= 0x030E0000
/* Each thread runs its own copy of the bytecode, which a table in the code object lists. Another
 * thread may replace that table, and free the old one without waiting for a detached thread. So
 * an entry counts only if its table is still current afterwards, and it holds the instruction.
 * Reading a stale table is harmless: the allocator's arenas stay mapped.
 */
static inline int sb_instruction(_PyInterpreterFrame *frame, PyCodeObject *code) {
    if (frame->tlbc_index == 0) return (int)(frame->instr_ptr - _PyCode_CODE(code));
    for (;;) {
        _PyCodeArray *table = _PyCode_GetTLBCArray(code);
        char *start = __atomic_load_n(&table->entries[frame->tlbc_index], __ATOMIC_ACQUIRE);
        size_t at = ((uintptr_t)frame->instr_ptr - (uintptr_t)start) / sizeof(_Py_CODEUNIT);
        if (table == _PyCode_GetTLBCArray(code)) return at < (size_t)Py_SIZE(code) ? (int)at : 0;
    }
}

static inline int sb_is_incomplete(_PyInterpreterFrame *frame) {
    if (frame->owner >= FRAME_OWNED_BY_INTERPRETER) return 1;
    PyCodeObject *code = _PyFrame_GetCode(frame);
    return frame->owner != FRAME_OWNED_BY_GENERATOR &&
           sb_instruction(frame, code) < code->_co_firsttraceable;
}
#else
#define sb_instruction(frame, code) _PyInterpreterFrame_LASTI(frame)
#define sb_is_incomplete _PyFrame_IsIncomplete
#endif

/* Freed code may be replaced at the same addresses, so two frames are taken for the same only if
 * they also agree in this: the end of the file's name, and the start of the location table.
 */
static inline uint64_t sb_frame_mark(const sb_frame_walk *walk) {
    uint64_t name = 0, lines = 0;
    size_t size = (size_t)PyUnicode_GET_LENGTH(walk->file) * PyUnicode_KIND(walk->file);
    size_t table = (size_t)(walk->lines_end - walk->lines);
    const char *text = (const char *)PyUnicode_DATA(walk->file);
    size >= 8 ? memcpy(&name, text + size - 8, 8) : memcpy(&name, text, size);
    table >= 8 ? memcpy(&lines, walk->lines, 8) : memcpy(&lines, walk->lines, table);
    return (name + size) * 0x9E3779B97F4A7C15u + lines;
}

/* Fills in the next frame outwards. 0 if there is none. */
static inline int sb_next_frame(sb_frame_walk *walk) {
    _PyInterpreterFrame *frame = (_PyInterpreterFrame *)walk->next;
    while (frame != NULL && sb_is_incomplete(frame)) frame = frame->previous;
    if (frame == NULL) return 0;
    PyCodeObject *code = sb_code_of(frame);
    walk->next = frame->previous;
    walk->file = code->co_filename;
    walk->function = code->co_qualname;
    walk->lines = (const unsigned char *)PyBytes_AS_STRING(code->co_linetable);
    walk->lines_end = walk->lines + PyBytes_GET_SIZE(code->co_linetable);
    walk->first_line = code->co_firstlineno;
    walk->instruction = sb_instruction(frame, code);
    return 1;
}
