# Telling apart the greenlets of one thread, without importing greenlet or needing the GIL.
#
# CPython keeps Python frames in a list of chunks, and each greenlet has a list of its own. The
# chunk that is newest when a dispatch begins stays in that list until it ends, so it names a task.
from .lock cimport Frame, OwnFrames, Reader, next_own_frame
from .machine cimport unlikely


cdef extern from "Python.h" nogil:
    """
    #define sb_newest_chunk() ((void *)PyThreadState_Get()->datastack_chunk)
    """
    void *newest_chunk "sb_newest_chunk"()


cdef void *first_chunk() noexcept nogil


cdef inline void claim_frame(Frame *frame, Reader *reader) noexcept nogil:
    """With the GIL, before Python handlers run. Afterwards set `frame.task` back to NULL."""
    cdef void *task = newest_chunk()
    cdef OwnFrames walk
    if unlikely(frame != &reader.frames[0]) and not reader.interleaved:
        walk = OwnFrames(reader, 0)
        next_own_frame(&walk)  # which notices if the first frame is another greenlet's
    frame.task = first_chunk() if unlikely(task == NULL) else task
