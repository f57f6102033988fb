"""This module calls an operator."""

cimport cython
from cpython.object cimport PyObject, PyObject_TypeCheck, PyTypeObject
from cpython.tuple cimport PyTuple_GET_ITEM
from libc.string cimport strlen

from ...platform.machine cimport likely, load_pointer, unlikely
from .abi cimport SBO_NONE, SBO_TENSOR, sbo_value
from .devices cimport common_device, is_plainly_on_cpu
from .scopes cimport Held, Scope, allocate, clear
from .signatures cimport Parameter, fits_as_it_is, if_written
from .tensors cimport is_unordered
from .values cimport Walk, begin_walk, to_c, to_python

from switchboard._base.errors import ArgumentTypeError, ArgumentValueError

from .call import Call
from .errors import AmbiguousKeyError, ConversionError, NoImplementationError, add_note
from .frameworks import TORCH
from .streams import wait_for_default_stream
from .tensors import DEVICE_KEYS


cdef extern from "Python.h":
    """
    /* Cython has no way to ask for vectorcall on a class with __call__. */
    static void sb_use_vectorcall(PyObject *type, PyObject *sample, void **field, int binds) {
        PyTypeObject *changed = (PyTypeObject *)type;
        changed->tp_vectorcall_offset = (char *)field - (char *)sample;
        changed->tp_call = PyVectorcall_Call;
        changed->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
        if (binds) changed->tp_flags |= Py_TPFLAGS_METHOD_DESCRIPTOR;
        PyType_Modified(changed);
    }
    """
    void use_vectorcall "sb_use_vectorcall"(cls, sample, void **field, bint binds)
    object PyObject_Vectorcall(function, PyObject **args, size_t count, PyObject *keywords)
    object PyMethod_New(function, instance)
    object PyVectorcall_Call(function, args, keywords)
    Py_ssize_t PyVectorcall_NARGS(size_t)
    bint enter_recursive_call "!!Py_EnterRecursiveCall"(const char *) except True
    void Py_LeaveRecursiveCall()
    void *PyEval_SaveThread()
    void restore_thread "PyEval_RestoreThread"(void *)


cdef enum:
    LOCAL_PARAMETERS = 16


cdef tuple ANY_DEVICE_KEYS = ("BackendSelect", "CatchAll")
cdef tuple PREFERRED_KEYS = ("CPU", *ANY_DEVICE_KEYS)  # by a call without tensors


@cython.final
cdef class NativeFunction:
    """This is an implementation in C."""


@cython.final
cdef class OperatorPlan:
    """This has all that a call needs of an operator. It is immutable, so a call sees one state."""

    def __cinit__(self, str schema, Signature signature, dict implementations, str key):
        if key is None and not DEVICE_KEYS.isdisjoint(implementations):
            self.by_key = {
                each: OperatorPlan(schema, signature, implementations, each)
                for each in implementations
            }
        if key is None and len(implementations) == 1:
            (key,) = implementations
        elif key is None:
            key = next((each for each in PREFERRED_KEYS if each in implementations), None)
        self.schema = schema
        self.signature = signature
        self.implementations = implementations
        self.key = key
        self.is_for_cpu = key == "CPU"
        self.function = implementations.get(key)
        if type(self.function) is NativeFunction:
            self.native = self.function


cdef class Operator:
    """An operator is a named function, from `registry[name]`.

    Calling it runs one of its implementations.

    It takes the one for the device of its tensors, or else `BackendSelect`, or else `CatchAll`.
    """

    def __cinit__(self, str name not None, Callback callback not None, OperatorTable table not None,
                  receiver=None):
        self.vectorcall = <void *>call
        self.name = name
        self.callback = callback
        self.table = table
        self.receiver = receiver
        self.current = [OperatorPlan(None, None, {}, None)]
        self.by_key = {}

    def __call__(self, /, *args, **kwargs):
        return PyVectorcall_Call(self, args, kwargs)

    @property
    def name(self):
        """This is the operator's full name, such as `demo::scale`."""
        return self.name

    @property
    def __name__(self):
        """A bound method is pickled by this."""
        return self.name if self.receiver is None else self.name.rpartition(".")[2]

    @property
    def schema(self):
        """This is the schema in its canonical spelling, or None if the operator has none."""
        return (<OperatorPlan>self.current[0]).schema

    @property
    def keys(self):
        """These are the dispatch keys that have an implementation, in order of registration."""
        return tuple((<OperatorPlan>self.current[0]).implementations)

    def for_key(self, key):
        """Return the operator bound to that key's implementation, whatever its tensors' device."""
        if not isinstance(key, str):
            raise ArgumentTypeError(f"{self.name}: a key must be a str, not {type(key).__name__}")
        found = self.by_key.get(key)
        if found is None:
            raise NoImplementationError(
                f"{self.name} has no implementation for the key {key!r}; "
                f"its keys are: {', '.join(self.keys) or 'none'}"
            )
        return found

    def __repr__(self):
        key = f" for {self.fixed_key}" if self.fixed_key is not None else ""
        return f"<Operator {self.schema or self.name}{key}>"

    cdef bint is_native(self) except -1:
        return (<OperatorPlan>self.current[0]).native is not None


cdef class Method(Operator):
    """A method is an operator whose first argument is an instance of `receiver`."""

    def __get__(self, instance, owner):
        return self if instance is None else PyMethod_New(self, instance)


def update(Operator operator not None, str schema, Signature signature, dict added not None):
    """Set the schema, unless None, and add implementations. The caller has the registry's lock."""
    cdef OperatorPlan old = operator.current[0]
    cdef Operator bound
    if schema is None:
        schema, signature = old.schema, old.signature
    implementations = {**old.implementations, **added}
    for key in implementations:
        bound = operator.by_key.get(key)
        if bound is None:
            bound = Operator(operator.name, operator.callback, operator.table, operator.receiver)
            bound.fixed_key = key
            bound.by_key = operator.by_key
        bound.current[0] = OperatorPlan(schema, signature, implementations, key)
        operator.by_key[key] = bound
    operator.current[0] = OperatorPlan(schema, signature, implementations, None)


cdef object call(Operator operator, PyObject **args, size_t flagged_count, PyObject *names):
    cdef Py_ssize_t count = PyVectorcall_NARGS(flagged_count)
    cdef tuple keywords = <tuple>names if names != NULL else None
    cdef OperatorPlan plan = <OperatorPlan>operator.current[0]
    if plan.by_key is not None:
        plan = plan_for_device(operator, plan, args,
                               count if keywords is None else count + len(keywords))
    if unlikely(load_pointer(<void **>&operator.callback.cell.handlers) != NULL):
        return run_in_span(operator, plan, args, count, keywords)
    return run(operator, plan, args, count, keywords)


cdef OperatorPlan plan_for_device(Operator operator, OperatorPlan plan, PyObject **args,
                                  Py_ssize_t count):
    if plan.is_for_cpu and is_plainly_on_cpu(args, count):
        return plan
    cdef tuple device = common_device(operator.name, args, count)
    if device is None:
        return plan
    for key in (device[0], *ANY_DEVICE_KEYS):
        if key in plan.by_key:
            return plan.by_key[key]
    raise NoImplementationError(
        f"{operator.name} has no implementation for {device[0]}, where its tensors are; "
        f"its keys are: {', '.join(plan.by_key)}"
    )


cdef object run_in_span(Operator operator, OperatorPlan plan, PyObject **args, Py_ssize_t count,
                        tuple keywords):
    """Run the call inside a span.

    The instance is left out: a tracer takes its `repr`, which may itself call methods.
    """
    cdef Py_ssize_t i
    positional = tuple([<object>args[i] for i in range(operator.receiver is not None, count)])
    named = {keyword: <object>args[count + i] for i, keyword in enumerate(keywords or ())}
    with operator.callback.span(Call(plan.key, positional, named)) as span:
        result = run(operator, plan, args, count, keywords)
        span.result = result
    return result


cdef inline object run(Operator operator, OperatorPlan plan, PyObject **args, Py_ssize_t count,
                       tuple keywords):
    cdef bint is_method = operator.receiver is not None
    if unlikely(plan.key is None):
        raise cannot_choose(operator.name, plan)
    if is_method and not (
        count and PyObject_TypeCheck(<object>args[0], <PyTypeObject *>operator.receiver)
    ):
        found = type(<object>args[0]).__name__ if count else "nothing"
        raise ArgumentTypeError(
            f"{operator.name}: argument 'self' must be {operator.receiver.__name__}, not {found}"
        )
    if plan.signature is None:
        if plan.native is not None:
            return run_native(operator, plan, args, count, keywords)
        return run_python(operator, plan, args, count, keywords)
    cdef PyObject *bound[LOCAL_PARAMETERS]
    cdef Py_ssize_t total = is_method + len(plan.signature.parameters)
    if likely(total <= LOCAL_PARAMETERS):
        return run_bound(operator, plan, args, count, keywords, bound)
    room = bytearray(total * sizeof(PyObject *))
    return run_bound(operator, plan, args, count, keywords, <PyObject **><char *>room)


cdef inline object run_bound(Operator operator, OperatorPlan plan, PyObject **args,
                             Py_ssize_t count, tuple keywords, PyObject **bound):
    cdef Signature signature = plan.signature
    cdef Py_ssize_t leading = operator.receiver is not None
    if leading:
        bound[0] = args[0]
    _kept = signature.bind(args + leading, count - leading, keywords, bound + leading)
    if plan.native is not None:
        result = run_native(operator, plan, bound, leading + len(signature.parameters), None)
    elif unlikely(signature.writes):
        result = run_python_writer(operator, plan, bound, leading)
    else:
        result = run_python(operator, plan, bound, leading + signature.positional,
                            signature.keyword_only)
    if signature.result is None or fits_as_it_is(signature.result, result):
        return result
    return signature.fit_result(result)


cdef object cannot_choose(str name, OperatorPlan plan):
    if not plan.implementations:
        return NoImplementationError(f"{name} is defined, but has no implementation")
    return AmbiguousKeyError(
        f"{name} has implementations for {', '.join(plan.implementations)} and none for "
        f"{', '.join(PREFERRED_KEYS)}: choose one with for_key()"
    )


cdef inline object run_python(Operator operator, OperatorPlan plan, PyObject **args,
                              Py_ssize_t count, tuple keywords):
    enter_recursive_call(" while calling an operator")  # an implementation may be an operator
    try:
        return PyObject_Vectorcall(plan.function, args, count,
                                   <PyObject *>keywords if keywords is not None else NULL)
    except Exception as error:
        add_note(error, operator.name)
        raise
    finally:
        Py_LeaveRecursiveCall()


cdef object run_python_writer(Operator operator, OperatorPlan plan, PyObject **bound,
                              Py_ssize_t leading):
    """Run a Python implementation that writes to tensors.

    It counts only a write that PyTorch has not: a second count would make stale what the
    implementation has saved for its own gradient, as `exp_` does.
    """
    cdef Signature signature = plan.signature
    versions = [(each, TORCH.version(each)) for each in signature.written_tensors(bound + leading)]
    try:
        return run_python(operator, plan, bound, leading + signature.positional,
                          signature.keyword_only)
    finally:
        for tensor, version in versions:
            if version is not None and TORCH.version(tensor) == version:
                TORCH.count_write(tensor)


cdef object run_native(Operator operator, OperatorPlan plan, PyObject **args, Py_ssize_t count,
                       tuple keywords):
    cdef sbo_value room[16]  # most calls need no other memory
    cdef Scope scope
    scope.face.api = plan.native.api
    scope.face.keywords = NULL
    scope.face.keyword_count = 0
    scope.at = <char *>room
    scope.end = <char *>room + sizeof(room)
    scope.blocks = NULL
    scope.held = NULL
    scope.table = <PyObject *>operator.table
    scope.table_number = operator.table.number
    scope.framework = NULL
    try:
        return run_in_scope(operator, plan, &scope, args, count, keywords)
    finally:
        if scope.held != NULL or scope.blocks != NULL:
            clear(&scope)


cdef inline object run_in_scope(Operator operator, OperatorPlan plan, Scope *scope, PyObject **args,
                                Py_ssize_t count, tuple keywords):
    cdef Walk walk
    cdef sbo_value result
    cdef const sbo_value *values = <sbo_value *>scope.at
    cdef sbo_function function = plan.native.function
    cdef void *thread
    if unlikely(keywords is not None):
        name_arguments(scope, operator.name, keywords)
        count += len(keywords)
    if count:
        values = arguments_to_c(operator, plan, scope, args, count, keywords)
    if plan.native.keeps_gil:
        result = function(&scope.face, values, count)
    else:
        thread = PyEval_SaveThread()
        result = function(&scope.face, values, count)
        restore_thread(thread)
    if scope.held != NULL:
        wait_for_borrowed_tensors(scope)
    if likely(result.type == SBO_NONE):
        return None
    begin_walk(&walk, scope, operator.table, operator.name)
    try:
        return to_python(&walk, &result)
    except ConversionError as problem:
        raise problem.of_result(operator.name) from problem.__cause__


cdef int wait_for_borrowed_tensors(Scope *scope) except -1:
    """Wait for C's work on the borrowed tensors, where that is needed.

    A library that works on another stream must not touch or free a tensor before C's work on it has
    ended.
    """
    cdef Held *held = scope.held
    cdef int waited_for = -1
    while held != NULL:
        if (held.type == SBO_TENSOR and held.keeper != NULL and held.tensor.device_id != waited_for
                and is_unordered(<object>held.object, &held.tensor)):
            waited_for = held.tensor.device_id
            wait_for_default_stream(waited_for)
        held = held.next
    return 0


cdef int name_arguments(Scope *scope, str name, tuple keywords) except -1:
    cdef Walk walk
    cdef sbo_value text
    cdef Py_ssize_t i = 0
    cdef const char **names = <const char **>allocate(scope, len(keywords) * sizeof(char *))
    if names == NULL:
        raise MemoryError
    begin_walk(&walk, scope, None, name)
    try:
        for i in range(len(keywords)):
            to_c(&walk, keywords[i], &text)
            if strlen(text.str.data) != text.str.size:
                raise ConversionError(ArgumentValueError, "has a null character in its name")
            names[i] = text.str.data
    except ConversionError as problem:
        raise problem.of_argument(name, keywords[i]) from None
    scope.face.keywords = names
    scope.face.keyword_count = len(keywords)
    return 0


cdef sbo_value *arguments_to_c(Operator operator, OperatorPlan plan, Scope *scope, PyObject **args,
                               Py_ssize_t count, tuple keywords) except NULL:
    cdef Walk walk
    cdef Py_ssize_t i = 0, leading = operator.receiver is not None
    cdef sbo_value *values = <sbo_value *>allocate(scope, count * sizeof(sbo_value))
    if values == NULL:
        raise MemoryError
    begin_walk(&walk, scope, operator.table, operator.name)
    try:
        for i in range(count):
            if plan.signature is not None and i >= leading:
                walk.written = if_written(
                    (<Parameter>PyTuple_GET_ITEM(plan.signature.parameters, i - leading)).check
                )
            to_c(&walk, <object>args[i], &values[i])
    except ConversionError as problem:
        if i < leading:
            argument = "self"
        elif plan.signature is not None:
            argument = (<Parameter>plan.signature.parameters[i - leading]).name
        elif count - i <= <Py_ssize_t>scope.face.keyword_count:
            argument = keywords[i - count]
        else:
            argument = i - leading + 1
        raise problem.of_argument(operator.name, argument) from problem.__cause__
    if plan.signature is not None and unlikely(plan.signature.writes):
        for tensor in plan.signature.written_tensors(args + leading):
            TORCH.count_write(tensor)  # now, since C may write and then fail
    return values


cdef int prepare(cls) except -1:
    cdef Operator sample = cls("", Callback.__new__(Callback), OperatorTable())
    use_vectorcall(cls, sample, &sample.vectorcall, cls is Method)
    return 0


prepare(Operator)
prepare(Method)
