/* CPython's internal structure of a frame, in each version that we support. */
#include <Python.h>

#define Py_BUILD_CORE
#if PY_VERSION_HEX >= 0x030E0000
#include <internal/pycore_interpframe.h>
#else
#include <internal/pycore_frame.h>
#endif
#undef Py_BUILD_CORE

#if PY_VERSION_HEX >= 0x030D0000
#define sb_innermost_frame_of(state) ((state)->current_frame)
#define sb_code_of(frame) _PyFrame_GetCode(frame)
#else
#define sb_innermost_frame_of(state) ((state)->cframe->current_frame)
#define sb_code_of(frame) ((frame)->f_code)
#endif
