/* Prints what a process can tell of itself after using OpenCL, and ends as its argument says. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#define main unused_main
#include "opencl_program.c"
#undef main

static void say_goodbye(void) { puts("at exit"); }

static void describe(void) {
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        putchar(action.sa_handler == SIG_DFL ? '-' : action.sa_handler == SIG_IGN ? 'i' : 'h');
        if (sigismember(&mask, number)) putchar('b');
    }
    printf("\nlocale %s, %s\n", setlocale(LC_ALL, NULL), getenv("LC_CTYPE") ?: "no LC_CTYPE");
    printf("rounding %d, stderr %d\n", fegetround(), fwide(stderr, 0));
    printf("Python %s\n", dlsym(RTLD_DEFAULT, "Py_IsInitialized") ? "shows" : "does not show");
    char line[32];
    printf("read %s\n", fgets(line, sizeof line, stdin) ?: "nothing");
}

static void have_a_child(void) {
    int status;
    fflush(stdout);
    if (fork() == 0) exit(7);
    wait(&status);
    printf("child %#x, others %d\n", status, wait(NULL));
}

/* It embeds the Python of that library, which must know nothing of ours. */
static void run_python(const char *library) {
    void *python = dlopen(library, RTLD_NOW | RTLD_GLOBAL);
    printf("initialized %d\n", ((int (*)(void))dlsym(python, "Py_IsInitialized"))());
    fflush(stdout);
    ((void (*)(void))dlsym(python, "Py_Initialize"))();
    ((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(
        "import sys, math, select; print(sys.version, math.gcd(4, 6))");
    ((void (*)(void))dlsym(python, "Py_Finalize"))();
}

int main(int count, char **arguments) {
    const char *ending = count > 1 ? arguments[1] : "";
    atexit(say_goodbye);
    printf("not flushed yet\n");
    if (run()) return 1;
    describe();
    have_a_child();
    if (strstr(ending, "libpython")) run_python(ending);
    fflush(stdout);
    if (!strcmp(ending, "_exit")) _exit(5);
    if (!strcmp(ending, "interrupt")) raise(SIGINT);
    if (!strcmp(ending, "pipe")) raise(SIGPIPE);
    if (!strcmp(ending, "exec")) execlp("echo", "echo", "replaced", NULL);
    return 3;
}
