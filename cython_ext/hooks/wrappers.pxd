from .step cimport Step


cpdef int start(Step step, generator) except -1
cpdef object finish(Step step, generator, result, error)
