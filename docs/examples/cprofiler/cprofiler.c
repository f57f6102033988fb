/* A complete profiler in C: an extension module that times the spans of one domain.
 *
 *     cprofiler.start("opencl.runtime", source="opencl")
 *     ...
 *     cprofiler.stop()  ->  {"clFinish": (calls, total ns), ...}
 *
 * Its handler runs on the emitting threads, takes no lock and never needs the GIL.
 */
#include <Python.h>
#include <stdatomic.h>
#include <switchboard.h>
#include <time.h>

enum { ROWS = 4096 }; /* by callback id; higher ids share the last row */

typedef struct {
    atomic_ullong calls, ns;
    atomic_bool named;
    char name[SB_MAX_NAME + 1];
} row;

static const sb_api *sb;
static row rows[ROWS];
static sb_subscriber tool;
static int running;

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static void on_event(const sb_event *event, void *user) {
    if (event->site == SB_ENTER) {
        *event->slot = now(); /* comes back at this span's exit, on whichever thread */
        return;
    }
    int shared = event->callback >= ROWS - 1;
    row *totals = (row *)user + (shared ? ROWS - 1 : event->callback);
    if (event->site == SB_EXIT) totals->ns += now() - *event->slot;
    totals->calls++;
    if (!totals->named && !atomic_exchange(&totals->named, 1))
        strcpy(totals->name, shared ? "(others)" : event->name);
}

static PyObject *refuse(const char *cause) {
    PyErr_SetString(PyExc_RuntimeError, cause);
    return NULL;
}

static PyObject *start(PyObject *module, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"domain", "source", NULL};
    const char *domain, *source = NULL;
    sb_board *board = sb->default_board();
    (void)module;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "s|z", names, &domain, &source))
        return NULL;
    if (running) return refuse("the profiler is running already");
    if ((source && sb->attach(board, source) < 0) || sb->subscriber(board, "cprofiler", &tool) < 0)
        return refuse(sb->last_error());
    if (sb->register_handler(tool, sb_numbered(domain, SB_ALL), on_event, rows, NULL) < 0) {
        refuse(sb->last_error());
        sb->close(tool, 0);
        return NULL;
    }
    running = 1;
    Py_RETURN_NONE;
}

static PyObject *stop(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    if (!running) return refuse("the profiler is not running");
    /* Once this gives SB_OK, no thread is inside on_event, and the rows are ours alone. */
    if (sb->close(tool, 5.0) != SB_OK) return refuse("a call is still in flight: stop again");
    running = 0;
    PyObject *table = PyDict_New();
    for (row *each = rows; table && each < rows + ROWS; each++) {
        if (!each->calls) continue;
        unsigned long long calls = each->calls, ns = each->ns;
        PyObject *totals = Py_BuildValue("KK", calls, ns);
        if (!totals || PyDict_SetItemString(table, each->name, totals) < 0) Py_CLEAR(table);
        Py_XDECREF(totals);
    }
    memset(rows, 0, sizeof(rows));
    return table;
}

static PyMethodDef methods[] = {
    {"start", (PyCFunction)(void (*)(void))start, METH_VARARGS | METH_KEYWORDS, NULL},
    {"stop", stop, METH_NOARGS, NULL},
    {0},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "cprofiler", .m_methods = methods};

PyMODINIT_FUNC PyInit_cprofiler(void) {
    return (sb = sb_import()) ? PyModule_Create(&definition) : NULL;
}
