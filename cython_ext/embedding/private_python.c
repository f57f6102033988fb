/* This file starts the private Python, and has the three ways in that the public headers use. */
#include <Python.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <switchboard.h>
#include <sys/resource.h>

#include "embedding.h"

#define START_MODULE "switchboard._run.private_start"

/* A function of CPython's: the private one, or the program's own. */
#define PRIVATELY(name) ((__typeof__(&Py##name))dlsym(libpython, PRIVATE #name))
#define PROGRAMS(name) ((__typeof__(&Py##name))dlsym(RTLD_DEFAULT, "Py" #name))

enum { UNTRIED, STARTING, RUNNING, FAILED, FORKED };
enum { WAIT_SECONDS = 30 };

/* Recursive, since attaching a source calls its runtime. */
static pthread_mutex_t starting = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static int state; /* atomic; changed under `starting` */
static void *libpython;
static PyObject *module;
static char problem[2 * PATH_MAX];

void *fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    return NULL;
}

static int state_now(void) { return __atomic_load_n(&state, __ATOMIC_ACQUIRE); }
static void set_state(int value) { __atomic_store_n(&state, value, __ATOMIC_RELEASE); }

/* Returns what Python gave, or NULL with its exception as the problem. It needs the GIL. */
static void *checked(void *result) {
    PyObject *type, *value, *traceback;
    if (result) return result;
    PRIVATELY(Err_Fetch)(&type, &value, &traceback);
    PRIVATELY(Err_NormalizeException)(&type, &value, &traceback);
    PyObject *text = PRIVATELY(Object_Repr)(value);
    fail("switchboard failed in its private Python: %s",
         (text ? PRIVATELY(Unicode_AsUTF8)(text) : NULL) ?: "out of memory");
    PRIVATELY(Err_Clear)();
    return NULL;
}

static void *call(const char *function, const char *argument) {
    PyGILState_STATE gil = PRIVATELY(GILState_Ensure)();
    void *none = checked(PRIVATELY(Object_CallMethod)(module, function, argument ? "y" : NULL,
                                                      argument));
    PRIVATELY(GILState_Release)(gil);
    return none;
}

/* It takes no setting from the environment, and leaves the locale and C's streams alone. */
static int initialize(const char *python) {
    PyPreConfig early;
    PyConfig config;
    PRIVATELY(PreConfig_InitIsolatedConfig)(&early);
    early.utf8_mode = 1;
    PyStatus status = PRIVATELY(_PreInitialize)(&early);
    PRIVATELY(Config_InitIsolatedConfig)(&config);
    if (!status.err_msg)
        status = PRIVATELY(Config_SetBytesString)(&config, &config.program_name, python);
    if (!status.err_msg) status = PRIVATELY(_InitializeFromConfig)(&config);
    PRIVATELY(Config_Clear)(&config);
    if (status.err_msg) fail("%s did not start: %s", python, status.err_msg);
    return !status.err_msg;
}

/* It needs the GIL. `search` is a whole sys.path, or NULL. */
static PyObject *import_switchboard(const char *root, const char *search) {
    static const char code[] = "import os, sys\n"
                               "if search: sys.path[:] = os.fsdecode(search).split(os.pathsep)\n"
                               "sys.path.append(os.fsdecode(root))\n";
    PyObject *names = checked(PRIVATELY(_BuildValue)("{sysy}", "root", root, "search", search));
    if (!names || !checked(PRIVATELY(Run_StringFlags)(code, Py_file_input, names, names, NULL)))
        return NULL;
    return checked(PRIVATELY(Import_ImportModule)(START_MODULE));
}

/* The interpreter is never finalized: the program's threads may go on calling their runtimes. */
static void at_exit(void) {
    if (state_now() == RUNNING) call("stop", NULL);
}

static void after_fork_in_child(void) {
    starting = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    if (state == FAILED) return;
    state = FORKED;
    fail("it was forked after its parent had started switchboard: fork first, or exec");
}

static void *start_python(void) {
    Dl_info own;
    char root[PATH_MAX], chosen[PATH_MAX];
    if (dlsym(RTLD_DEFAULT, PRIVATE "_IsInitialized"))
        return fail("another installation of switchboard has already started in this process");
    if (!dladdr(&state, &own) || !realpath(own.dli_fname, root))
        return fail("libswitchboard.so cannot find its own file");
    dlopen(own.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL); /* the copies call us */
    /* A command of another installation has set the variables for its own library. */
    const char *library = secure_getenv("SWITCHBOARD_LIBRARY");
    int is_for_us = !library || (realpath(library, chosen) && strcmp(chosen, root) == 0);
    for (int level = 0; level < 3 && strrchr(root, '/'); level++) *strrchr(root, '/') = '\0';

    const char *named = is_for_us ? secure_getenv("SWITCHBOARD_PYTHON") : NULL;
    char *python = named && *named ? strdup(named) : find_python(root);
    char *path = python ? find_libpython(python) : NULL;
    libpython = path ? load_private_libpython(path) : NULL;
    if (libpython && !PRIVATELY(_IsInitialized))
        libpython = fail("%s has no GNU hash table: link it with --hash-style=gnu", path);
    if (libpython && initialize(python)) {
        module = import_switchboard(root, is_for_us ? secure_getenv("SWITCHBOARD_PATH") : NULL);
        PRIVATELY(Eval_SaveThread)();
    }
    free(python);
    free(path);
    return module ? call("start", NULL) : NULL;
}

/* The caller holds `starting`. */
static int is_running(void) {
    if (state_now() == UNTRIED) {
        set_state(STARTING);
        pthread_atfork(NULL, NULL, after_fork_in_child);
        set_state(start_python() ? RUNNING : FAILED);
        atexit(at_exit);
    }
    return state_now() == RUNNING;
}

typedef struct {
    sigset_t mask;
    int error;
} caller;

/* Threads that start meanwhile inherit the mask, and so take none of the program's signals.
 * The wait has a limit, since the thread that is attaching may be waiting for this one. */
static int enter(caller *saved) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    struct timespec deadline = {time(NULL) + WAIT_SECONDS, 0};
    sigset_t blocked;
    saved->error = errno;
    if (pthread_mutex_timedlock(&starting, &deadline) != 0) return 0;
    sigfillset(&blocked);
    for (size_t i = 0; i < Py_ARRAY_LENGTH(faults); i++) sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &saved->mask);
    return 1;
}

static void leave(const caller *saved) {
    pthread_mutex_unlock(&starting);
    pthread_sigmask(SIG_SETMASK, &saved->mask, NULL);
    errno = saved->error;
}

/* ---- For switchboard_source.h -------------------------------------------------------------- */

/* Calls `visit` with the folder of each run that wants the source, and returns how many do. */
static int for_each_run(const char *source, void (*visit)(const char *, const char *),
                        const char *argument) {
    const char *folder = secure_getenv("SWITCHBOARD_RUNS") ?: "";
    char path[PATH_MAX];
    int count = 0;
    for (int length; (length = strcspn(folder, "\n")) > 0; folder += length + !!folder[length]) {
        snprintf(path, sizeof path, "%.*s/wants-%s", length, folder, source);
        if (access(path, W_OK) != 0) continue;
        snprintf(path, sizeof path, "%.*s", length, folder);
        if (visit) visit(path, argument);
        count++;
    }
    return count;
}

static void tell(const char *folder, const char *cause) {
    char path[PATH_MAX];
    struct rlimit size; /* a write past it would kill the program */
    if (getrlimit(RLIMIT_FSIZE, &size) == 0 && size.rlim_cur < sizeof problem + PATH_MAX) return;
    snprintf(path, sizeof path, "%s/%d.problem", folder, (int)getpid());
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0) return;
    dprintf(file, "%s: %s", program_invocation_short_name, cause);
    close(file);
}

/* Whether the program is an interpreter that has yet to start, as it is for a preloaded library.
 * That will have a board of its own, so the private Python must not make one first. */
static int is_python_to_come(void) {
    char path[PATH_MAX];
    if (!PROGRAMS(_IsInitialized) || PROGRAMS(_IsInitialized)()) return 0;
    return realpath("/proc/self/exe", path) && strncmp(strrchr(path, '/'), "/python", 7) == 0;
}

EXPORTED void sb_start_tools_v1(const char *source) {
    void (*in_programs_python)(const char *) = dlsym(RTLD_DEFAULT, "sb_runtime_starts_v1");
    const char *cause = NULL;
    caller saved;
    if (in_programs_python) return in_programs_python(source);
    if (!for_each_run(source, NULL, NULL)) return;
    if (state_now() == UNTRIED && is_python_to_come()) {
        cause = "what a preloaded library did before Python had started";
    } else if (enter(&saved)) {
        if (state_now() != STARTING && !(is_running() && call("runtime_starts", source)))
            cause = problem;
        leave(&saved);
    } else {
        cause = "a thread's first calls, since another thread took too long to attach";
    }
    if (cause) for_each_run(source, tell, cause);
}

/* ---- For switchboard.h --------------------------------------------------------------------- */

#define IMPORT_TABLE(PYTHON) \
    (PYTHON(Import_ImportModule)(SB_MODULE_) ? PYTHON(Capsule_Import)(SB_CAPSULE_, 0) : NULL)

static const sb_api *private_table(void) {
    PyGILState_STATE gil = PRIVATELY(GILState_Ensure)();
    const sb_api *api = checked(IMPORT_TABLE(PRIVATELY));
    PRIVATELY(GILState_Release)(gil);
    return api;
}

/* Returns the table of the program's own Python, so that C and Python tools share one board. */
static const sb_api *programs_table(void) {
    PyObject *type, *value, *traceback;
    if (!PROGRAMS(_IsInitialized) || !PROGRAMS(_IsInitialized)()) return NULL;
    PyGILState_STATE gil = PROGRAMS(GILState_Ensure)();
    PROGRAMS(Err_Fetch)(&type, &value, &traceback);
    const sb_api *api = IMPORT_TABLE(PROGRAMS);
    PROGRAMS(Err_Restore)(type, value, traceback);
    PROGRAMS(GILState_Release)(gil);
    return api;
}

/* Returns NULL unless the private Python is what has called the caller. */
EXPORTED const sb_api *sb_import_private_v2(void) {
    int is_up = (state_now() == RUNNING || state_now() == STARTING) && module;
    return is_up && PRIVATELY(GILState_Check)() ? private_table() : NULL;
}

/* Returns why the private Python cannot run, or NULL. `switchboard doctor` calls it too. */
EXPORTED const char *sb_start_private_v1(void) {
    caller saved;
    if (!enter(&saved)) return "another thread is taking too long to start switchboard";
    const char *cause = is_running() ? NULL : problem;
    leave(&saved);
    return cause;
}

/* Returns the private Python's table, whose board is the program's own from now on. */
static const sb_api *claim_private_table(const char **cause) {
    if (is_python_to_come()) {
        *cause = "the program is a Python that has not started yet, and will have the process's "
                 "board: call sb_start later, or load a tool with `switchboard run --tool`";
        return NULL;
    }
    if ((*cause = sb_start_private_v1())) return NULL;
    const sb_api *api = call("claim_board", NULL) ? private_table() : NULL;
    if (!api) *cause = problem;
    return api;
}

EXPORTED const sb_api *sb_start_v2(size_t size, const char **cause_ret) {
    const char *cause = NULL;
    const sb_api *api = sb_find_table_(0) ?: programs_table() ?: claim_private_table(&cause);
    if (api && (api->version != SB_API_VERSION || api->size < size))
        cause = "the installed switchboard does not fit the switchboard.h that this program was "
                "built with: upgrade the older of the two";
    if (cause_ret) *cause_ret = cause;
    return cause ? NULL : api;
}

EXPORTED const sb_api *sb_start_v1(size_t size, const char **cause_ret) {
    if (cause_ret) *cause_ret = "this program was built for switchboard 0.1: rebuild it";
    return NULL;
}
