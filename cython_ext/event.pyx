"""The event that Python handlers get."""

cimport cython

from switchboard_api cimport SB_ENTER, SB_EXIT
from .machine cimport now
from .payload cimport raise_expired

from .site import Site

cdef object ENTER = Site.ENTER, EXIT = Site.EXIT, INSTANT = Site.INSTANT
cdef Label NO_LABEL = Label()


@cython.final
cdef class Event:
    """One emit, or one end of a span.

    A handler may keep it. Only a native payload that was delivered inline expires.
    """

    def __cinit__(self):
        self.label = NO_LABEL

    def __init__(self):
        raise TypeError("events come from a board")

    @property
    def domain(self):
        return self.label.domain

    @property
    def name(self):
        return self.label.name

    @property
    def id(self):
        return self.label.id

    @property
    def site(self):
        return ENTER if self._site == SB_ENTER else EXIT if self._site == SB_EXIT else INSTANT

    @property
    def time_ns(self):
        if self._time_ns == 0:
            self._time_ns = now()
        return self._time_ns

    @property
    def data(self):
        with cython.critical_section(self):
            self.bring_in()
            if self.holding == EMITTERS:
                return self.memory.view(self.native_data)
            if self.holding == EXPIRED and self.native_data != NULL:
                raise_expired(self.label)
            return self._data

    @property
    def result(self):
        with cython.critical_section(self):
            self.bring_in()
            if self.holding == EMITTERS:
                with cython.critical_section(self, self.memory):
                    return self.memory.result(self.native_result)
            if self.holding == EXPIRED and self.native_result != NULL:
                raise_expired(self.label)
            return self._result

    def copy(self):
        """An event that stays valid. A Python payload is shared, a native one is copied."""
        cdef Event other = Event.__new__(Event)
        cdef Memory memory = self.new_memory()
        other.label = self.label
        other.error = self.error
        other.stack = self.stack
        other.slot = self.slot
        other._site = self._site
        other.thread = self.thread
        other.correlation = self.correlation
        other._time_ns = self.time_ns
        with cython.critical_section(self):
            if self.holding == EMITTERS:
                other._data, other._result = memory.own(self.native_data, self.native_result)
                return other
        other._data, other._result = self.data, self.result
        return other

    def __repr__(self):
        return f"<Event {self.domain}.{self.name} {self.site.name} #{self.correlation}>"

    cdef Memory new_memory(self):
        cdef Memory memory = Memory.__new__(Memory)
        memory.label = self.label
        memory.at_enter = self._site == SB_ENTER
        return memory

    cdef int bring_in(self) except -1:
        """Get ready to show a native payload."""
        if self.holding == QUEUES:
            self._data, self._result = self.new_memory().own(self.native_data, self.native_result)
            self.holding = OBJECTS
        elif self.holding == EMITTERS and self.memory is None:
            self.memory = self.new_memory()
        return 0

    cdef void outlive(self) noexcept:
        """The handler has returned, and has kept this event."""
        if self._time_ns == 0:
            self._time_ns = now()
        with cython.critical_section(self):
            if self.memory is not None:
                self.memory.expire()
            try:
                if self.holding == QUEUES:
                    self.bring_in()
            finally:
                if self.holding != OBJECTS:
                    self.holding = EXPIRED
