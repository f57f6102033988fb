"""A plan is all that one hook call does, worked out when the plugins last changed."""

cimport cython
from cpython.list cimport PyList_GET_SIZE, PyList_New, PyList_SET_ITEM
from cpython.object cimport PyTypeObject
from cpython.ref cimport Py_DECREF, Py_INCREF
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE
from cpython.unicode cimport PyUnicode_Compare, PyUnicode_GET_LENGTH

from ...platform.machine cimport likely, unlikely
from .step cimport STACK_MARGIN, Step, call_loaded, has_listeners, load_arguments, needs_span
from .wrappers cimport finish, start

from switchboard._base.errors import ArgumentTypeError, LimitError
from warnings import warn

from .errors import HookCallError

__tracebackhide__ = True


cdef extern from "Python.h":
    void *alloca(size_t)
    void Py_SET_SIZE(PyObject *, Py_ssize_t)


MAX_NAMES = 1000  # a call keeps two words for each on the C stack

cdef object ABSENT = object()


@cython.final
cdef class Plan:
    def __cinit__(self, Callback callback not None, tuple impls not None, tuple required not None,
                  dict defaults not None, bint firstresult, monitor, report, spans):
        places = {name: place for place, name in enumerate(required)}
        self.required_count = len(places)
        wrappers, steps = [], []
        for impl in reversed(impls):
            step = Step(impl, callback.name, places, report, spans)
            (wrappers if impl.wrapper or impl.hookwrapper else steps).append(step)
            if impl._is_async_wrapper:
                self.awaited = impl
        if len(places) > MAX_NAMES:
            raise LimitError(
                f"hook {callback.name!r} has {len(places)} parameters; the limit is {MAX_NAMES}"
            )
        self.callback = callback
        self.impls = impls
        self.wrappers, self.steps = tuple(wrappers), tuple(steps)
        self.firstresult = firstresult
        self.monitor = monitor
        self.report = report
        self.spans = spans
        self.names = tuple(places)
        self.defaults = defaults
        self.fallbacks = tuple([defaults.get(name, ABSENT) for name in self.names])

    def with_impls(self, tuple impls):
        return Plan(self.callback, impls, self.names[:self.required_count], self.defaults,
                    self.firstresult, self.monitor, self.report, self.spans)

    def complete(self, kwargs, int stacklevel):
        """Return a new dict with the spec's defaults, and warn of what is still missing."""
        cdef dict completed = {**self.defaults, **kwargs}
        missing = [repr(name) for name in self.names[:self.required_count] if name not in completed]
        if missing:
            # Word for word as in pluggy, since warning filters match on it.
            warn(f"Argument(s) {', '.join(missing)} which are declared in the hookspec cannot be "
                 "found in this hook call", stacklevel=stacklevel)
        return completed

    def call(self, dict kwargs not None):
        """Make the whole call, with completed arguments: the span, the monitors and the steps."""
        if not has_listeners(self.callback):
            return call_monitored(self, kwargs)
        with self.callback.span(kwargs.copy()) as span:
            span.result = result = call_monitored(self, kwargs)
        return result

    def run(self, dict kwargs not None):
        """Run the steps alone."""
        cdef tuple arguments = tuple([kwargs.get(name, ABSENT) for name in self.names])
        cdef Py_ssize_t i, count = len(arguments)
        cdef PyObject **values = <PyObject **>alloca(room_for(count))
        for i in range(count):
            values[i] = present(PyTuple_GET_ITEM(arguments, i))
        return run(self, values, values + count)


cdef inline size_t room_for(Py_ssize_t names) noexcept:
    """Return the bytes for `values`, and then `stack`."""
    return (2 * names + STACK_MARGIN) * sizeof(PyObject *)


cdef inline PyObject *present(PyObject *value) noexcept:
    return NULL if value == <PyObject *>ABSENT else value


cdef object call_monitored(Plan plan, dict kwargs):
    return plan.run(kwargs) if plan.monitor is None else plan.monitor(plan, kwargs)


cdef inline PyObject *find(PyObject *name, PyObject **arguments, tuple keywords) noexcept:
    cdef Py_ssize_t i, count = PyTuple_GET_SIZE(keywords)
    cdef PyObject *keyword
    for i in range(count):
        if PyTuple_GET_ITEM(keywords, i) == name:
            return arguments[i]
    for i in range(count):  # a name that was built at run time is not interned
        keyword = PyTuple_GET_ITEM(keywords, i)
        if (PyUnicode_GET_LENGTH(<object>keyword) == PyUnicode_GET_LENGTH(<object>name)
                and PyUnicode_Compare(<object>keyword, <object>name) == 0):
            return arguments[i]
    return NULL


cdef object call(Plan plan, PyObject **arguments, tuple keywords):
    """Make the whole call, from vectorcall's arguments. It makes no dict unless somebody looks."""
    if unlikely(plan.monitor is not None or has_listeners(plan.callback)):
        return call_with_dict(plan, arguments, keywords)
    cdef Py_ssize_t i, count = PyTuple_GET_SIZE(plan.names)
    cdef PyObject **values = <PyObject **>alloca(room_for(count))
    for i in range(count):
        values[i] = find(PyTuple_GET_ITEM(plan.names, i), arguments, keywords)
        if unlikely(values[i] == NULL):
            if i < plan.required_count:
                return call_with_dict(plan, arguments, keywords)
            values[i] = present(PyTuple_GET_ITEM(plan.fallbacks, i))
    return run(plan, values, values + count)


cdef object call_with_dict(Plan plan, PyObject **arguments, tuple keywords):
    cdef Py_ssize_t i
    kwargs = {keywords[i]: <object>arguments[i] for i in range(len(keywords))}
    return plan.call(plan.complete(kwargs, 1))


cdef inline object run(Plan plan, PyObject **values, PyObject **stack):
    if PyTuple_GET_SIZE(plan.wrappers):
        return run_wrapped(plan, values, stack)
    return run_steps(plan, values, stack)


cdef inline list list_with_room(Py_ssize_t room):
    cdef list empty = PyList_New(room)
    Py_SET_SIZE(<PyObject *>empty, 0)
    return empty


cdef inline void append_in_room(list results, result) noexcept:
    cdef Py_ssize_t size = PyList_GET_SIZE(results)
    Py_INCREF(result)
    Py_SET_SIZE(<PyObject *>results, size + 1)
    PyList_SET_ITEM(results, size, result)


cdef inline object run_steps(Plan plan, PyObject **values, PyObject **stack):
    cdef Py_ssize_t i, count = PyTuple_GET_SIZE(plan.steps)
    cdef PyObject *step
    cdef list results = None
    for i in range(count):
        step = PyTuple_GET_ITEM(plan.steps, i)
        load_arguments(<Step>step, values, stack)
        if likely((<Step>step).is_plain) or (
            (<Step>step).report is None and not needs_span(<Step>step)
        ):
            result = call_loaded(<Step>step, values, stack)
        else:
            result = call_guarded(<Step>step, values, stack)
        if result is not None:
            if plan.firstresult:
                return result
            if results is None:
                results = list_with_room(count - i)
            append_in_room(results, result)
    return [] if results is None and not plan.firstresult else results


cdef object call_guarded(Step step, PyObject **values, PyObject **stack):
    try:
        if not needs_span(step):
            return call_loaded(step, values, stack)
        with step.callback.span(step.payload) as span:
            span.result = result = call_loaded(step, values, stack)
        return result
    except BaseException as failure:
        error = step.blame(failure, None)
    if error is not None:
        raise error


cdef object start_in_span(Step step, generator):
    with step.callback.span(step.payload):
        start(step, generator)


cdef object finish_in_span(Step step, generator, result, error):
    with step.callback.span(step.payload) as span:
        span.result = result = finish(step, generator, result, error)
    return result


cdef inline object start_wrapper(Step step, PyObject **values, PyObject **stack):
    """Start a wrapper, and return its generator, or None if it failed and is left out."""
    load_arguments(step, values, stack)
    try:
        generator = call_loaded(step, values, stack)
        if unlikely(needs_span(step)):
            start_in_span(step, generator)
        else:
            start(step, generator)
        return generator
    except BaseException as failure:
        error = step.blame(failure, None)
    if error is not None:
        raise error


cdef object run_wrapped(Plan plan, PyObject **values, PyObject **stack):
    cdef Py_ssize_t started = 0, count = PyTuple_GET_SIZE(plan.wrappers)
    cdef PyObject *step
    if unlikely(plan.awaited is not None):
        raise HookCallError(
            f"plugin {plan.awaited.plugin_name!r} has an async wrapper, so the call must be "
            f"`await pm.ahook.{plan.callback.name}(...)`"
        )
    cdef PyObject **generators = <PyObject **>alloca(count * sizeof(PyObject *))  # owned
    result = error = None
    try:
        while started < count:
            step = PyTuple_GET_ITEM(plan.wrappers, started)
            generator = start_wrapper(<Step>step, values, stack)
            Py_INCREF(generator)
            generators[started] = <PyObject *>generator
            started += 1
        result = run_steps(plan, values, stack)
    except BaseException as failure:
        error = failure
    while started:
        started -= 1
        step = PyTuple_GET_ITEM(plan.wrappers, started)
        generator = <object>generators[started]
        Py_DECREF(generator)
        if generator is not None:
            try:
                if unlikely(needs_span(<Step>step)):
                    result = finish_in_span(<Step>step, generator, result, error)
                else:
                    result = finish(<Step>step, generator, result, error)
                error = None
            except BaseException as failure:
                error = (<Step>step).blame(failure, error)
                if error is not None:
                    result = None
    if error is not None:
        raise error
    return result


# ---- The callable half of a HookCaller.

__tracebackhide__ = True


cdef extern from "Python.h":
    """
    /* Cython gives instances no vectorcall, and CPython 3.11 does not pass it on to subclasses. */
    static void sb_use_vectorcall(PyTypeObject *type, Py_ssize_t offset) {
        type->tp_vectorcall_offset = offset;
        type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    }
    """
    void use_vectorcall "sb_use_vectorcall"(PyTypeObject *, Py_ssize_t offset)
    Py_ssize_t PyVectorcall_NARGS(size_t)
    object PyVectorcall_Call(object, object arguments, object keywords)


cdef class Caller:
    """A subclass has `name`, and `_prepare()`, which gives a plan to `_keep` and returns it."""

    cdef void *entry
    cdef Plan plan  # under the object's critical section; None until it is needed

    def __cinit__(self):
        self.entry = <void *>enter

    def __call__(self, *arguments, **keywords):
        return PyVectorcall_Call(self, arguments, keywords)

    def _keep(self, Plan plan):
        with cython.critical_section(self):
            _old, self.plan = self.plan, plan  # the old one is dropped outside the section

    def _kept(self):
        return plan_of(self)


cdef inline Plan plan_of(Caller caller):
    with cython.critical_section(caller):
        plan = caller.plan
    return plan


cdef object enter(Caller caller, PyObject **arguments, size_t count, PyObject *keywords):
    if unlikely(PyVectorcall_NARGS(count)):
        raise ArgumentTypeError(f"hook {caller.name!r} takes keyword arguments only")
    cdef Plan plan = plan_of(caller)
    if unlikely(plan is None):
        plan = <Plan?>caller._prepare()
    if keywords == NULL:
        return call(plan, arguments, ())
    return call(plan, arguments, <tuple>keywords)


def call_directly(type cls not None):
    """Give vectorcall to a subclass of Caller that leaves `__call__` alone, as its decorator."""
    cdef Caller sample = <Caller?>Caller.__new__(cls)
    use_vectorcall(<PyTypeObject *>cls, <char *>&sample.entry - <char *><PyObject *>sample)
    return cls


call_directly(Caller)
