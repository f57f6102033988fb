/* host PLUGIN LIBPYTHON STEP...: takes each step in turn. One that is not named here is Python. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <switchboard_source.h>

const sb_api *sb_start_v1(size_t, const char **);

static void run_python(const char *path, const char *code) {
    void *python = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    ((void (*)(void))dlsym(python, "Py_Initialize"))();
    ((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(code);
}

int main(int count, char **words) {
    void *(*board_of_plugin)(void) = (void *(*)(void))dlsym(dlopen(words[1], RTLD_NOW), "board");
    void *board = NULL;
    const char *problem;
    setvbuf(stdout, NULL, _IONBF, 0);
    for (char **step = words + 3; step < words + count; step++) {
        if (strcmp(*step, "start") == 0) {
            const sb_api *sb = sb_start(&problem);
            if (sb) sb->add_domain(board = sb->default_board(), "host", NULL, 0);
            puts(sb ? "started" : problem);
        } else if (strcmp(*step, "import") == 0) {
            void *found = board_of_plugin();
            puts(!found ? "none" : found == board ? "same" : "another");
        } else if (strcmp(*step, "zone") == 0) {
            sb_runtime_starts(SB_ZONES);
        } else if (strcmp(*step, "old") == 0) {
            puts(sb_start_v1(0, &problem) ? "started" : problem);
        } else {
            run_python(words[2], *step);
        }
    }
    return 0;
}
