"""The addresses of switchboard_cuda.h's adapters, for CHandler."""

from libc.stdint cimport uintptr_t

from .declarations cimport sb_call_cupti, sb_call_kineto

ADAPTERS = {"cupti": <uintptr_t><void *>sb_call_cupti, "kineto": <uintptr_t><void *>sb_call_kineto}
