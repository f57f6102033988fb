from _thread import LockType
from collections.abc import Callable

def start_python_thread(name: str, work: Callable[[], object]) -> LockType: ...
