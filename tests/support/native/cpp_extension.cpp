// A tool that collects the objects that Python emits. Our headers come before Python's.
#include <switchboard.h>
#include <switchboard_opencl.h>

#include <Python.h>

#include <string>
#include <vector>

namespace {
const sb_api *sb;
sb_subscriber tool;
std::vector<std::string> seen;

void collect(const sb_event *event, void *user) {
    if (event->flags & SB_PYOBJECT) {
        auto *text = static_cast<PyObject *>(const_cast<void *>(event->data));
        static_cast<std::vector<std::string> *>(user)->emplace_back(PyUnicode_AsUTF8(text));
    }
}

PyObject *start(PyObject *, PyObject *board) {
    if (sb->subscriber(sb->board_of(board), "collector", &tool) != SB_OK ||
        sb->register_handler(tool, sb_numbered("db", SB_ALL), collect, &seen, nullptr) != SB_OK)
        return PyErr_Format(PyExc_RuntimeError, "%s", sb->last_error());
    Py_RETURN_NONE;
}

PyObject *stop(PyObject *, PyObject *) {
    std::string joined;
    for (const std::string &text : seen) joined += text;
    return Py_BuildValue("is", sb->close(tool, 5), joined.c_str());
}

PyMethodDef methods[] = {{"start", start, METH_O, nullptr}, {"stop", stop, METH_NOARGS, nullptr}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "cpp_extension", nullptr, -1, methods, {}, {}, {}, {}};
}  // namespace

PyMODINIT_FUNC PyInit_cpp_extension() {
    return (sb = sb_import()) ? PyModule_Create(&definition) : nullptr;
}
