/* A module that only the main interpreter can import. The package imports it first.
 *
 * Native threads enter Python through PyGILState, which knows the main interpreter only. This is
 * not Cython, whose modules would tie themselves to whichever interpreter came first.
 */
#include <Python.h>

static int refuse_others(PyObject *module) {
    (void)module;
    if (PyInterpreterState_Get() == PyInterpreterState_Main()) return 0;
    PyErr_SetString(PyExc_ImportError,
                    "switchboard cannot be imported in a subinterpreter, because native threads "
                    "call the main interpreter only: import it there");
    return -1;
}

static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, (void *)refuse_others},
#if PY_VERSION_HEX >= 0x030C0000
    {Py_mod_multiple_interpreters, Py_MOD_PER_INTERPRETER_GIL_SUPPORTED},
#endif
#if PY_VERSION_HEX >= 0x030D0000
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "main_interpreter", .m_slots = slots};

PyMODINIT_FUNC PyInit_main_interpreter(void) { return PyModuleDef_Init(&definition); }
