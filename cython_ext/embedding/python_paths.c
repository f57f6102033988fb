/* This file finds the Python that the library was installed for, without running anything. */
#include <Python.h>

#include "embedding.h"

#ifdef Py_GIL_DISABLED
#define FLAVOUR "t"
#else
#define FLAVOUR ""
#endif
#ifdef __aarch64__
#define MULTIARCH "aarch64-linux-gnu"
#else
#define MULTIARCH "x86_64-linux-gnu"
#endif
#define NUMBERED "python" Py_STRINGIFY(PY_MAJOR_VERSION) "." Py_STRINGIFY(PY_MINOR_VERSION)
#define PYTHON NUMBERED FLAVOUR
#define LIBPYTHON "lib" PYTHON ".so.1.0"

static char *if_there(const char *folder, const char *name) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < sizeof path && access(path, R_OK) == 0 ? strdup(path) : NULL;
}

/* Takes off the last name, and returns whether anything is left. */
static int go_up(char *path) {
    char *slash = strrchr(path, '/');
    *(slash ? slash : path) = '\0';
    return path[0] != '\0';
}

char *find_python(const char *package) {
    char path[PATH_MAX], *found = NULL, *rest;
    snprintf(path, sizeof path, "%s", package);
    while (!found && go_up(path)) /* a virtual environment leaves the flavour out */
        found = if_there(path, "bin/" PYTHON) ?: if_there(path, "bin/" NUMBERED);
    char *search = strdup(secure_getenv("PATH") ?: "");
    for (char *each = strtok_r(search, ":", &rest); each; each = strtok_r(NULL, ":", &rest))
        if (!found && each[0] == '/') found = if_there(each, PYTHON);
    free(search);
    return found ?: fail("there is no " PYTHON " above %s or on PATH: set SWITCHBOARD_PYTHON to "
                         "the Python that switchboard is installed in", package);
}

/* Returns the libpython of the installation whose executables are in `folder`, or NULL. */
static char *library_beside(char *folder) {
    static const char *const names[] = {
        "lib/" LIBPYTHON, "lib64/" LIBPYTHON, "lib/" MULTIARCH "/" LIBPYTHON,
    };
    char *found = NULL;
    go_up(folder);
    for (size_t i = 0; !found && i < Py_ARRAY_LENGTH(names); i++) found = if_there(folder, names[i]);
    return found;
}

/* A virtual environment whose interpreter is a copy names its base. */
static char *library_of_base(const char *python) {
    char line[PATH_MAX], *found = NULL;
    snprintf(line, sizeof line, "%s", python);
    char *settings = go_up(line) && go_up(line) ? if_there(line, "pyvenv.cfg") : NULL;
    FILE *file = settings ? fopen(settings, "re") : NULL;
    while (file && !found && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, "home = ", 7) == 0) found = library_beside(line + 7);
    }
    if (file) fclose(file);
    free(settings);
    return found;
}

char *find_libpython(const char *python) {
    char real[PATH_MAX];
    if (!realpath(python, real)) return fail("cannot find the Python %s: %m", python);
    go_up(real);
    return library_beside(real) ?: library_of_base(python)
        ?: fail("%s has no shared library " LIBPYTHON ": install the package that has it, such as "
                "Debian's lib" PYTHON ", or use a Python built with --enable-shared", python);
}
