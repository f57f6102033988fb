"""Each thread's spans between CUPTI's enter and exit callbacks.

An exit never comes if the subscription ends first. So an open call belongs to whoever claims it:
its thread at the exit, or `abandon_calls`. CUPTI's correlationData is not used, because at an
exit whose enter was not delivered it holds anything.
"""

from libc.stdlib cimport calloc
from posix.unistd cimport usleep

from ..dispatch cimport abandon_native
from ..machine cimport (
    load32, load_pointer, now, pthread_getspecific, pthread_key_create, pthread_key_t,
    pthread_setspecific, replace32, replace_pointer, store32, swap32,
)


cdef enum:
    MAX_DEPTH = 16  # a runtime call, its driver call, and those of any callback inside them

cdef enum:
    FREE, CLAIMED, OPEN


cdef struct Stack:  # never freed: a later thread takes it over
    uint32_t depth
    uint32_t in_use  # atomic
    Stack *next
    OpenCall calls[MAX_DEPTH]


cdef pthread_key_t key_of_stack
cdef void *stacks = NULL  # atomic; grows at the front
cdef uint32_t generation = 0  # atomic


cdef Stack *new_stack() noexcept nogil:
    cdef Stack *stack = <Stack *>load_pointer(&stacks)
    while stack != NULL and not replace32(&stack.in_use, 0, 1):
        stack = stack.next
    if stack == NULL:
        stack = <Stack *>calloc(1, sizeof(Stack))
        if stack == NULL:
            return NULL
        stack.in_use = 1
        while True:
            stack.next = <Stack *>load_pointer(&stacks)
            if replace_pointer(&stacks, stack.next, stack):
                break
    pthread_setspecific(key_of_stack, stack)
    return stack


cdef void abandon(OpenCall *call) noexcept nogil:
    if load32(&call.state) == OPEN and replace32(&call.state, OPEN, CLAIMED):
        abandon_native(&call.operation.span)
        abandon_native(&call.span)
        release_call(call)


cdef void abandon_stack(Stack *stack) noexcept nogil:
    cdef int i
    for i in range(MAX_DEPTH):
        abandon(&stack.calls[i])


cdef OpenCall *push_call(uint64_t key) noexcept nogil:
    """Room for an enter, claimed; or NULL."""
    cdef Stack *stack = <Stack *>pthread_getspecific(key_of_stack)
    if stack == NULL:
        stack = new_stack()
        if stack == NULL:
            return NULL
    while stack.depth and load32(&stack.calls[stack.depth - 1].state) == FREE:
        stack.depth -= 1
    if stack.depth == MAX_DEPTH:
        abandon_stack(stack)  # they cannot all be in progress: their exits were lost
        return NULL
    cdef OpenCall *call = &stack.calls[stack.depth]
    stack.depth += 1
    store32(&call.state, CLAIMED)
    call.generation = load32(&generation)
    call.key = key
    call.span.cell = call.operation.span.cell = NULL
    return call


cdef void publish_call(OpenCall *call) noexcept nogil:
    if call.span.cell == NULL and call.operation.span.cell == NULL:
        release_call(call)
        return
    # Pairs with the swap in abandon_calls. Without it, both could miss this call.
    swap32(&call.state, OPEN)
    if load32(&generation) != call.generation:
        abandon(call)


cdef OpenCall *claim_call(uint64_t key) noexcept nogil:
    """The call that is ending, or NULL. Any that began inside it have lost their exits."""
    cdef Stack *stack = <Stack *>pthread_getspecific(key_of_stack)
    cdef uint32_t at = stack.depth if stack != NULL else 0, inner
    while at:
        at -= 1
        if stack.calls[at].key == key and replace32(&stack.calls[at].state, OPEN, CLAIMED):
            for inner in range(at + 1, stack.depth):
                abandon(&stack.calls[inner])
            return &stack.calls[at]
    return NULL


cdef void release_call(OpenCall *call) noexcept nogil:
    store32(&call.state, FREE)


cdef void thread_exits(void *stack) noexcept nogil:
    abandon_stack(<Stack *>stack)
    store32(&(<Stack *>stack).in_use, 0)


cdef bint any_call_in_progress() noexcept nogil:
    cdef Stack *stack = <Stack *>load_pointer(&stacks)
    cdef int i
    while stack != NULL:
        for i in range(MAX_DEPTH):
            if load32(&stack.calls[i].state) != FREE:
                return True
        stack = stack.next
    return False


def wait_for_exits(double seconds):
    cdef uint64_t deadline = now() + <uint64_t>(seconds * 1e9)
    with nogil:
        while any_call_in_progress() and now() < deadline:
            usleep(100)


def abandon_calls():
    """The subscription has ended, so no open call will get its exit."""
    cdef Stack *stack
    with nogil:
        swap32(&generation, generation + 1)
        stack = <Stack *>load_pointer(&stacks)
        while stack != NULL:
            abandon_stack(stack)
            stack = stack.next


if pthread_key_create(&key_of_stack, thread_exits) != 0:
    raise ImportError("the cuda source needs a pthread key, and this process has none left")
