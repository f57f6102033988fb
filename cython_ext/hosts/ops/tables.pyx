"""This module has what a call reads of a registry, and the bases of its classes' instances."""

from ...platform.machine cimport add64

from _weakref import ref

cdef dict tables = {}  # weak references, by number
cdef uint64_t last_number = 0  # atomic


cdef class OperatorTable:
    """This is the base of `Registry`, which fills it in. A reader needs no lock."""

    def __cinit__(self, *_arguments, **_options):
        self._operators = {}
        self._classes = {}
        self._members = {}
        self._native_classes = {}
        number = self.number = add64(&last_number, 1) + 1
        tables[number] = ref(self, lambda _, forget=tables.pop: forget(number))

    def __getitem__(self, name):
        operator = self._operators.get(name) if isinstance(name, str) else None
        if operator is None:
            raise self._unknown(name)
        return operator


cdef OperatorTable table_numbered(uint64_t number):
    """Return the table, or None if it is gone.

    C holds a registry by number, since the collector cannot see into a scope.
    """
    reference = tables.get(number)
    return reference() if reference is not None else None


class PythonInstance:
    """This marks an instance of a registered Python class, which C may be given."""

    __slots__ = ()


cdef class NativeInstance:
    """This owns the state of an instance of a C class."""

    def __dealloc__(self):
        if not self.owns or self.cls.destructor == NULL:
            return
        if self.keeps_gil:
            self.cls.destructor(self.state)
        else:
            with nogil:
                self.cls.destructor(self.state)
