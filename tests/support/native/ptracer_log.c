/* Preloaded, this prints each process's choice of a tracer, which only a kernel with Yama keeps. */
#define _GNU_SOURCE
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PR_SET_PTRACER = 0x59616d61 };

int prctl(int option, unsigned long a, unsigned long b, unsigned long c, unsigned long d) {
    if (option == PR_SET_PTRACER) dprintf(2, "%d allows %lu\n", getpid(), a);
    return syscall(SYS_prctl, option, a, b, c, d);
}
