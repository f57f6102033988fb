/* A library that emits if switchboard is there, and works the same if it is not. */
#include <Python.h>
#include <stddef.h>
#include <switchboard.h>

typedef struct {
    const char *sql;
    int32_t count;
    const int64_t *keys;
} query_data;

static const sb_field query_fields[] = {
    {.name = "sql", .type = SB_STRING, .offset = offsetof(query_data, sql)},
    {.name = "count", .type = SB_INT32, .offset = offsetof(query_data, count)},
    {.name = "keys", .type = SB_INT64, .offset = offsetof(query_data, keys), .flags = SB_INDIRECT,
     .counter = "count"},
};
static const sb_field rows = {.type = SB_INT64};
static const sb_layout query_layout = {sizeof(query_data), 3, query_fields, &rows};

static const sb_api *sb;
static sb_callback *query;

static PyObject *run(PyObject *module, PyObject *sql) {
    int64_t keys[] = {3, 4}, found = 2;
    query_data data = {PyUnicode_AsUTF8(sql), 2, keys};
    sb_span span;
    (void)module;
    if (data.sql == NULL) return NULL;
    if (sb_active(query)) {
        sb->enter(query, &data, &span);
        sb->exit(&span, &found);
    }
    return PyLong_FromLongLong(found);
}

/* As a destructor does, that calls a runtime while an exception is on its way. */
static PyObject *fail_then_emit(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyErr_SetString(PyExc_KeyError, "mine");
    sb->emit(query, NULL);
    return NULL;
}

static PyMethodDef methods[] = {
    {"run", run, METH_O, NULL}, {"fail_then_emit", fail_then_emit, METH_NOARGS, NULL}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "c_extension", .m_methods = methods};

PyMODINIT_FUNC PyInit_c_extension(void) {
    sb_declaration callbacks[] = {{"query", 0, &query_layout}};
    if ((sb = sb_import()) == NULL) {
        if (!PyErr_ExceptionMatches(PyExc_ImportError)) return NULL;
        PyErr_Clear();
    } else if (sb->add_domain(sb->default_board(), "cdb", callbacks, 1) == SB_OK) {
        query = sb->find(sb->default_board(), "cdb", "query");
    }
    return PyModule_Create(&definition);
}
