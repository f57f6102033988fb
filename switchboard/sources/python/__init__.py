"""This source reports the interpreter's own pauses, which are its garbage collections."""

from switchboard import Declaration

_GENERATIONS = {number: f"gc of generation {number}" for number in range(3)}

declaration = Declaration(
    f"{__name__}._source:PythonSource",
    catalogue=lambda: {"python.gc": _GENERATIONS},
    default=True,
    passive=True,
    events=["python.gc"],
)
