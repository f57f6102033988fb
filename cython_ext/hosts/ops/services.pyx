"""A running C function may ask the host to call operators, and to keep values.

A call from C takes the same path as one from Python, so it has the same binding, checks and span.
"""

from libc.stdint cimport uint32_t
from libc.stdlib cimport calloc, free

from ...core.interpreter cimport PythonEntry, is_interrupt
from .abi cimport (
    MAX_CALL_DEPTH, SBO_FAILURE, SBO_MEMORY_ERROR, SBO_NONE, SBO_RUNTIME_ERROR, SBO_TYPE_ERROR,
    SBO_VALUE_ERROR, sbo_scope, sbo_value,
)
from .operators cimport Operator
from .scopes cimport (
    Held, Scope, clear, clear_without_python, fail, give_gil_back, hold_object, new_instance,
    new_sequence, new_str, new_tensor, new_view, out_of_memory, take_gil, wrap_tensor,
)
from .signatures cimport is_plain_number
from .tables cimport OperatorTable, table_numbered
from .values cimport Walk, begin_walk, to_c, to_python

from switchboard._base.errors import NestingError, StateError

from .errors import ConversionError, NoImplementationError, OperatorError


cdef extern from "Python.h":
    # Unlike isinstance, it runs none of the exception's code, and cannot raise.
    bint is_a "PyErr_GivenExceptionMatches"(error, cls)


cdef extern from *:
    """
    static __thread int sb_call_depth;
    """
    int call_depth "sb_call_depth"


cdef struct Request:
    const char *name  # NULL to copy the one argument
    const char *key
    const sbo_value *args
    size_t count
    const char *const *keywords
    size_t keyword_count


ctypedef sbo_value (*Serving)(Scope *, const Request *) noexcept nogil
ctypedef void (*Clearing)(Scope *) noexcept nogil


cdef str text_of(const char *text):
    return text.decode("UTF-8", "backslashreplace")


cdef OperatorTable table_of(Scope *scope):
    table = (
        <OperatorTable>scope.table if scope.table != NULL else table_numbered(scope.table_number))
    if table is None:
        raise StateError("the registry of this scope has been garbage collected")
    return table


cdef object find(OperatorTable table, str name, const char *key):
    found = table._members.get(name)
    if found is None:
        found = table[name]
    if key == NULL:
        return found
    if not isinstance(found, Operator):
        raise NoImplementationError(f"{name} has no dispatch keys")
    return found.for_key(text_of(key))


cdef object call_operator(Walk *walk, OperatorTable table, str name, const Request *request):
    global call_depth
    cdef size_t i = 0, positional = request.count - request.keyword_count
    operator = find(table, name, request.key)
    keywords = [text_of(request.keywords[i]) for i in range(request.keyword_count)]
    if keywords and len(set(keywords)) != len(keywords):
        raise OperatorError(f"{name}: an argument is given twice among {', '.join(keywords)}")
    walk.for_c = isinstance(operator, Operator) and (<Operator>operator).is_native()
    values = []
    try:
        for i in range(request.count):
            values.append(to_python(walk, &request.args[i]))
    except ConversionError as problem:
        argument = i + 1 if i < positional else keywords[i - positional]
        raise problem.of_argument(name, argument) from problem.__cause__
    if call_depth >= MAX_CALL_DEPTH:
        raise NestingError(f"{name}: calls from C are nested past the limit of {MAX_CALL_DEPTH}")
    call_depth += 1
    try:
        if not keywords:
            return operator(*values)
        return operator(*values[:positional], **dict(zip(keywords, values[positional:])))
    finally:
        call_depth -= 1


cdef int answer(Scope *scope, const Request *request, sbo_value *out) except -1:
    cdef Walk walk
    cdef OperatorTable table = table_of(scope)
    name = text_of(request.name) if request.name != NULL else "sbo_copy"
    begin_walk(&walk, scope, table, name)
    try:
        if request.name != NULL:
            result = call_operator(&walk, table, name, request)
        else:
            walk.for_c = True
            result = to_python(&walk, request.args)
        if result is not None and not is_plain_number(result):
            hold_object(scope, SBO_NONE, result)
        begin_walk(&walk, scope, table, name)
        return to_c(&walk, result, out)
    except ConversionError as problem:
        raise problem.of_result(name) from problem.__cause__


cdef sbo_value failure_from(Scope *scope, error) noexcept:
    """Turn an exception into a failure. If C returns that, the same exception is raised."""
    try:
        message = f"{type(error).__name__}: {error}".encode(errors="backslashreplace")
    except BaseException as another:  # its __str__ is the user's, and a signal may arrive in it
        message = b"an exception that cannot be printed"
        if is_interrupt(another):
            error = another
    cdef uint32_t kind = (
        SBO_TYPE_ERROR if is_a(error, TypeError)
        else SBO_VALUE_ERROR if is_a(error, ValueError)
        else SBO_MEMORY_ERROR if is_a(error, MemoryError)
        else SBO_RUNTIME_ERROR
    )
    cdef sbo_value failure
    failure = fail(&scope.face, kind, <bytes>message)
    try:
        failure.owner = hold_object(scope, SBO_FAILURE, error)
    except MemoryError:
        return out_of_memory()
    return failure


cdef sbo_value serve(Scope *scope, const Request *request) noexcept:
    cdef sbo_value result
    if request.name == NULL and request.args.type == SBO_FAILURE:
        return failure_from(scope, <object>(<Held *>request.args.owner).object)
    try:
        answer(scope, request, &result)
    except BaseException as error:
        return failure_from(scope, error)
    return result


cdef sbo_value serve_with_gil(sbo_scope *face, const Request *request) noexcept nogil:
    cdef PythonEntry entry
    if not take_gil(&entry):
        return fail(face, SBO_RUNTIME_ERROR, "the interpreter is exiting")
    cdef sbo_value result = (<Serving><void *>serve)(<Scope *>face, request)
    give_gil_back(&entry)
    return result


cdef sbo_value call(sbo_scope *face, const char *name, const char *key, const sbo_value *args,
                    size_t count, const char *const *keywords, size_t keyword_count) noexcept nogil:
    cdef size_t i
    if name == NULL or (args == NULL and count):
        return fail(face, SBO_RUNTIME_ERROR, "the name or the arguments of a call are NULL")
    for i in range(keyword_count):
        if i >= count or keywords == NULL or keywords[i] == NULL:
            return fail(face, SBO_RUNTIME_ERROR, "a call has a NULL keyword, or one too many")
    for i in range(count):
        if args[i].type == SBO_FAILURE:
            return copy(face, &args[i])
    cdef Request request = Request(name, key, args, count, keywords, keyword_count)
    return serve_with_gil(face, &request)


cdef sbo_value copy(sbo_scope *face, const sbo_value *value) noexcept nogil:
    if value.type == SBO_FAILURE and value.owner == NULL:
        return fail(face, value.flags, value.str.data)
    cdef Request request = Request(NULL, NULL, value, 1, NULL, 0)
    return serve_with_gil(face, &request)


cdef sbo_scope *open_scope(const sbo_scope *face) noexcept nogil:
    cdef Scope *scope = <Scope *>calloc(1, sizeof(Scope))
    if scope == NULL:
        return NULL
    scope.face.api = face.api
    scope.table_number = (<const Scope *>face).table_number
    scope.framework = (<const Scope *>face).framework
    return &scope.face


cdef void close_scope(sbo_scope *face) noexcept nogil:
    cdef Scope *scope = <Scope *>face
    cdef Held *held = scope.held
    cdef PythonEntry entry
    if scope.table != NULL:
        return
    while held != NULL and held.object == NULL:
        held = held.next
    if held != NULL and take_gil(&entry):
        (<Clearing><void *>clear)(scope)
        give_gil_back(&entry)
    else:
        clear_without_python(scope)
    free(scope)


cdef void offer_services(sbo_api *api) noexcept:
    api.fail = fail
    api.str = new_str
    api.sequence = new_sequence
    api.new_tensor = new_tensor
    api.wrap_tensor = wrap_tensor
    api.view = new_view
    api.new_instance = new_instance
    api.call = call
    api.copy = copy
    api.open = open_scope
    api.close = close_scope
