from .operators import Operator

class OperatorTable:
    _operators: dict[str, Operator]
    _classes: dict[str, type]
    _members: dict[str, object]
    _native_classes: dict[int, tuple[type, int]]
    def __getitem__(self, name: str, /) -> Operator: ...

class PythonInstance: ...
class NativeInstance: ...
