"""A signature checks values against a schema's types, and binds a call's arguments."""

cimport cython
from cpython.list cimport PyList_AsTuple
from cpython.object cimport PyObject_TypeCheck, PyTypeObject
from cpython.tuple cimport PyTuple_GET_ITEM

from ...core.interpreter cimport is_interrupt
from .abi cimport MAX_ITEMS
from .tensors cimport Tensor, framework_for

from switchboard._base.errors import ArgumentTypeError, ArgumentValueError, LimitError
from sys import intern

from .errors import ConversionError, NumberRangeError
from .frameworks import TORCH, dtype_of, number_of

cdef dict KINDS = {
    "Any": ANY, "None": NONE, "bool": BOOL, "int": INT, "float": FLOAT, "Scalar": SCALAR,
    "str": STR, "dtype": DTYPE, "Tensor": TENSOR, "list": LIST, "tuple": TUPLE,
}


cdef int64_t as_int64(value) except? -1:
    cdef int overflow = 0
    cdef int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow)
    if overflow:
        raise ConversionError(NumberRangeError, "does not fit in a signed 64-bit int")
    return number


cdef int spend(Py_ssize_t *budget, size_t items) except -1:
    """Take items from a call's budget.

    Lists that share their sublists can stand for more items than any memory holds.
    """
    if items > <size_t>budget[0]:
        raise ConversionError(
            LimitError, f"is past the limit of {MAX_ITEMS:,} items in a call's lists"
        )
    budget[0] -= items
    return 0


cdef object plain_number(value):
    """Return the bool, int or float that a value of another type stands for, or None."""
    try:
        return None if is_tensor(value) else number_of(value)
    except OverflowError:
        raise ConversionError(NumberRangeError, "is too large for a float") from None
    except Exception as error:
        if is_interrupt(error):
            raise
        raise ConversionError(ArgumentTypeError, f"cannot be read as a number: {error}") from error


cdef tuple snapshot(sequence):
    """Return the items as a tuple.

    Another thread, or an item's own code, may change a list while it is being read.
    """
    return PyList_AsTuple(sequence) if isinstance(sequence, list) else <tuple>sequence


@cython.final
cdef class Check:
    """This checks values against one type.

    `kind` is a type's plain name, or that of a class to be looked up in `classes`.
    """

    def __cinit__(self, str kind, str text, bint optional, bint written, tuple items, length,
                  dict classes):
        self.kind = KINDS.get(kind, INSTANCE)
        self.text = text
        self.optional = optional
        self.written = written
        self.items = items
        self.length = len(items) if self.kind == TUPLE else -1 if length is None else length
        self.class_name = kind
        self.classes = classes

    def __call__(self, value):
        cdef Py_ssize_t budget = MAX_ITEMS
        return self.fit(value, &budget)

    cdef object fit(self, value, Py_ssize_t *budget):
        """Return the value as an implementation gets it. Lists are always new ones."""
        cdef Py_ssize_t trial = budget[0]
        self.count(value, &trial)
        return self.convert(value, budget)

    cdef int count(self, value, Py_ssize_t *budget) except -1:
        """Refuse too many items before any memory is spent on them."""
        if not self.items or not isinstance(value, (list, tuple)):
            return 0
        cdef tuple items = snapshot(value)
        cdef Py_ssize_t i
        spend(budget, len(items))
        if self.kind == TUPLE:
            for i in range(min(len(items), self.length)):
                (<Check>self.items[i]).count(items[i], budget)
        elif (<Check>self.items[0]).items:
            for item in items:
                (<Check>self.items[0]).count(item, budget)
        return 0

    cdef object convert(self, value, Py_ssize_t *budget):
        cdef Kind kind = self.kind
        if fits_as_it_is(self, value):
            return value
        if kind in (LIST, TUPLE):
            if isinstance(value, (list, tuple)):
                return self.fit_items(value, budget)
        elif kind in (BOOL, INT, FLOAT, SCALAR):
            number = value if is_plain_number(value) else plain_number(value)
            if type(number) is int and kind == FLOAT:
                try:
                    return <double>number
                except OverflowError:
                    raise ConversionError(NumberRangeError, "is too large for a float") from None
            if type(number) is int and kind != BOOL:
                as_int64(number)
                return number
            if (type(number) is float and kind in (FLOAT, SCALAR)
                    or type(number) is bool and kind in (BOOL, SCALAR)):
                return number
        elif kind == DTYPE:
            if dtype_of(value) is not None:
                return value
        elif kind == INSTANCE:
            cls = self.classes.get(self.class_name)
            if cls is None:
                raise ConversionError(
                    ArgumentTypeError, f"must be {self.text}, a class that is not defined"
                )
            if PyObject_TypeCheck(value, <PyTypeObject *>cls):
                return value
        found = "None" if value is None else type(value).__name__
        if found == self.class_name:
            found = "another class of that name"
        raise ConversionError(ArgumentTypeError, f"must be {self.text}, not {found}")

    cdef object fit_items(self, value, Py_ssize_t *budget):
        cdef tuple items = snapshot(value)
        cdef Py_ssize_t i = 0, count = len(items)
        if 0 <= self.length != count:
            raise ConversionError(
                ArgumentValueError, f"must be {self.text}, but its length is {count}"
            )
        spend(budget, count)
        cdef list fitted = []
        try:
            for i in range(count):
                fitted.append(self.item(i).convert(items[i], budget))
        except ConversionError as problem:
            problem.path.append(i)
            raise
        return tuple(fitted) if self.kind == TUPLE else fitted

    cdef Check item(self, Py_ssize_t index):
        return <Check>self.items[index if self.kind == TUPLE else 0]

    cdef int find_written(self, value, list found) except -1:
        """Add to `found` PyTorch's tensors that are written to, in a value that fits."""
        cdef Py_ssize_t i
        if not self.written or value is None:
            return 0
        if self.kind != TENSOR:
            for i, item in enumerate(value):
                self.item(i).find_written(item, found)
        elif type(value) is Tensor:
            if (<Tensor>value)._origin is not None:
                found.append((<Tensor>value)._origin)
        elif framework_for(value) is TORCH:
            found.append(value)
        return 0


# ---- Binding a call's arguments to a schema's parameters.

@cython.final
cdef class Parameter:
    def __cinit__(self, str name, Check check not None, bint required, default):
        self.name = name
        self.check = check
        self.required = required
        self.default = default


@cython.final
cdef class Signature:
    def __cinit__(self, str name, tuple parameters, Py_ssize_t positional, Check result):
        names = [(<Parameter?>parameter).name for parameter in parameters]
        self.name = name
        self.parameters = parameters
        self.positions = {intern(each): position for position, each in enumerate(names)}
        self.positional = positional
        self.keyword_only = tuple(self.positions)[positional:] or None
        self.result = result if result is not None and result.kind != ANY else None
        self.writes = any([(<Parameter>parameter).check.written for parameter in parameters])

    cdef list bind(self, PyObject **args, Py_ssize_t count, tuple keywords, PyObject **bound):
        """Fill `bound` with a borrowed, checked value for each parameter.

        Gives the values that it had to make, for the caller to keep alive, or None.
        """
        cdef Py_ssize_t i, position, total = len(self.parameters), budget = MAX_ITEMS
        cdef Parameter parameter
        cdef list made = None
        if count > self.positional:
            raise ArgumentTypeError(
                f"{self.name}: too many positional arguments: {count} given, and it takes "
                f"{self.positional}"
            )
        for i in range(total):
            bound[i] = args[i] if i < count else NULL
        for i in range(0 if keywords is None else len(keywords)):
            position = self.position_of(<object>PyTuple_GET_ITEM(keywords, i))
            if bound[position] != NULL:
                raise ArgumentTypeError(f"{self.name}: argument {keywords[i]!r} is given twice")
            bound[position] = args[count + i]
        for i in range(total):
            parameter = <Parameter>PyTuple_GET_ITEM(self.parameters, i)
            if bound[i] == NULL:
                if parameter.required:
                    raise ArgumentTypeError(f"{self.name}: argument {parameter.name!r} is missing")
                bound[i] = <PyObject *>parameter.default
            if fits_as_it_is(parameter.check, <object>bound[i]):
                continue
            try:
                value = parameter.check.fit(<object>bound[i], &budget)
            except ConversionError as problem:
                raise problem.of_argument(self.name, parameter.name) from problem.__cause__
            if made is None:
                made = []
            made.append(value)
            bound[i] = <PyObject *>value
        return made

    cdef Py_ssize_t position_of(self, keyword) except -1:
        position = self.positions.get(keyword)
        if position is None:
            raise ArgumentTypeError(
                f"{self.name}: there is no argument {keyword!r}; "
                f"it takes {', '.join(self.positions) or 'none'}"
            )
        return position

    cdef list written_tensors(self, PyObject **bound):
        """Return PyTorch's tensors among those that are written to, since it must be told."""
        cdef Py_ssize_t i
        cdef list found = []
        for i in range(len(self.parameters)):
            (<Parameter>self.parameters[i]).check.find_written(<object>bound[i], found)
        return found

    cdef object fit_result(self, result):
        cdef Py_ssize_t budget = MAX_ITEMS
        try:
            return self.result.fit(result, &budget)
        except ConversionError as problem:
            raise problem.of_result(self.name) from problem.__cause__
