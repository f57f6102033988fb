from enum import IntEnum

class Form(IntEnum):
    UNSET = 0
    BYTES = 1
    SIZE_ONLY = 2
    SHARED_POINTER = 3

def of(handle: int) -> list[tuple[Form, int, bytes]]: ...
