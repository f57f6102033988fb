cdef enum:  # as in ROLES. Of two events with the same times, the earlier role is the outer.
    A_MODULE
    A_FRAME
    A_RANGE
    AN_OPERATOR
    A_GROUP_CALL  # an operator that makes a collective
    PLAIN
    A_CALL  # of a runtime
    A_GRAPH  # a call that launches many pieces of work
    WORK
    MEMORY
    METADATA
    LEFT_OUT
