/* Stands in for libcupti and for CUDA's driver where there is no GPU. It is compiled against
 * NVIDIA's headers, and follows NVIDIA's text. Each behaviour names where that is: a function's or
 * a field's comment in the headers, or a section of the CUPTI manual ("Usage").
 *
 * Its global variables are for tests to read and set. -DVERSION makes it an older CUPTI.
 */
#define _GNU_SOURCE
#include <cupti.h>
#include <cupti_pcsampling.h>
#include <dlfcn.h>
#include <elf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-value" /* of an atomic, before a comma */

#ifndef VERSION
#define VERSION CUPTI_API_VERSION
#endif
#define HAS_V2 (VERSION >= 130300) /* "Multiple Subscribers" */
#define GARBAGE ((void *)8)

/* Calls that NVIDIA forbids at the moment when they were made. */
atomic_int illegal_calls;

static CUcontext const CONTEXTS[] = {(CUcontext)0xD0, (CUcontext)0xC0}; /* each device's primary */
static _Thread_local CUcontext context_stack[16];
static _Thread_local int context_depth;

static int device_of(CUcontext context) { return context == CONTEXTS[1]; }
static CUcontext current_context(void) { return context_stack[context_depth]; }

/* The made-up calls of calls.c need no context, and are then on the second device. */
static CUcontext context_in_callbacks(void) { return context_depth ? current_context() : CONTEXTS[1]; }

#include "cuda/callbacks.c"
#include "cuda/activities.c"
#include "cuda/device.c"
#include "cuda/memory.c"
#include "cuda/modules.c"
#include "cuda/sampling.c"
#include "cuda/calls.c"
#include "cuda/kineto.c"
