"""The tool `replace` runs other code in a kernel's place."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

import attrs

from switchboard import ArgumentValueError, SwitchboardError

from ...sources import _runtimes
from ...sources.device import Kernel, MissingPartError, Runtime
from ._candidates import check_parameters, read_code
from ._errors import KernelToolError
from ._selection import Names, Numbers, Selection, as_patterns
from ._tool import KernelTool, Match


@attrs.define
class _Loaded:
    """This holds a kernel or why it did not load, so that a build which fails is tried once."""

    kernel: Kernel | str
    modules: set[tuple[str, int | None]] = attrs.field(factory=set)


class replace(KernelTool):
    """Run the kernel of the same name from a file, in place of each launch that matches.

    A launch that cannot be replaced fails. A graph that is captured in the block keeps the new
    code, so it must be destroyed in the block. Otherwise the block's end raises `KernelToolError`.

    >>> from pathlib import Path
    >>> _ = Path("sum.cl").write_text(SOURCE.replace("*=", "+="))
    >>> with replace({"scale": "sum.cl"}):
    ...     print(step())
    [4. 4. 4. 4.]

    Args:
        kernels: A file for each name or glob. The first that fits a launch counts, and each must
            match some launch.
        kernel: A name or a glob that the kernel must fit, or a list of them.
        launch: The indices that the launch must be among, as in `"3,7-9,20-"`.
        nth: The same, but it counts that kernel's launches since the tool began, from 1.

    Attributes:
        count: The number of launches that have been replaced.
    """

    _name = "replace"
    _priority = -1  # innermost, so that other tools see the program's own call

    def __init__(
        self,
        kernels: Mapping[str, str | os.PathLike[str]],
        *,
        kernel: Names = None,
        launch: Numbers = None,
        nth: Numbers = None,
    ) -> None:
        if not isinstance(kernels, Mapping) or not kernels:
            raise ArgumentValueError("give each kernel's name and its file, as in saxpy=faster.cl")
        as_patterns(kernels)
        super().__init__(Selection.of(kernel, launch, nth), list(kernels))
        self.count = 0
        self._candidates = [read_code(path) for path in kernels.values()]
        self._loaded: dict[tuple[object, ...], _Loaded] = {}
        self._said: set[object] = set()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._subscriber.board.flush()
        with self._lock:
            held = {
                str(symbol)
                for (runtime, _, symbol, *_), loaded in self._loaded.items()
                if isinstance(loaded.kernel, Kernel)
                and _runtimes.runtime(str(runtime)).has_graph_with(self._subscriber, loaded.kernel)
            }
        super().__exit__(kind, error, traceback)
        if held and error is None:
            raise KernelToolError(
                f"a graph would go on running the replacement of {', '.join(sorted(held))} after "
                "the block: launch and destroy the graph inside it"
            )

    def _prepare(self, runtime: Runtime) -> None:
        runtime.follow_graphs(self._subscriber, self._warn_of_graph)

    def _warn_of_graph(self) -> None:
        if self._is_news("graph"):
            self._warn(
                "a graph was launched that was not captured while replace ran, so it runs its "
                "original kernels: start replace before the capture"
            )

    def _begin(self, match: Match) -> Callable[[], None]:
        launch = match.launch
        if not launch.is_replaceable:
            raise KernelToolError(launch.obstacle)
        with self._lock:
            known, key = self._known_of(match), (launch.symbol, match.choice)
            if key not in known:
                kernel, parameters = self._load(match), launch.parameters()
                check_parameters(launch.arguments(parameters), parameters, kernel.parameters)
                known[key] = kernel
            kernel = known[key]
        launch.substitute(kernel)
        return partial(self._end, match)

    def _load(self, match: Match) -> Kernel:
        launch, candidate = match.launch, self._candidates[match.choice]
        options = launch.options()
        key = match.runtime, launch.context, launch.symbol, match.choice, options
        if key not in self._loaded:
            runtime = _runtimes.runtime(match.runtime)
            code = runtime.as_code(candidate.path.name, candidate.content, options)
            try:
                self._loaded[key] = _Loaded(launch.load(code))
            except SwitchboardError as error:
                self._loaded[key] = _Loaded(str(error))
        loaded = self._loaded[key]
        loaded.modules.add((match.runtime, launch.module()))
        if isinstance(loaded.kernel, str):
            raise KernelToolError(loaded.kernel)
        return loaded.kernel

    def _end(self, match: Match) -> None:
        with self._lock:
            self.count += 1
            if self._is_news((match.kernel, match.choice)):
                path = self._candidates[match.choice].path
                self._note(done=f"replaced {match.kernel} with {path}, from launch {match.index}")

    def _fail(self, match: Match, cause: str) -> None:
        with suppress(MissingPartError):  # which the cause then names
            match.launch.refuse()
        if self._is_news((match.kernel, cause)):
            path = self._candidates[match.choice].path
            self._note(error=f"cannot replace {match} with {path}: {cause}")

    def _rejected(self, match: Match, status: int) -> None:
        self._fail(match, f"the runtime rejected the launch with status {status}")

    def _is_news(self, what: object) -> bool:
        is_news = what not in self._said
        self._said.add(what)
        return is_news

    def _unloaded(self, runtime: str, module: int) -> None:
        super()._unloaded(runtime, module)
        for key, loaded in list(self._loaded.items()):
            loaded.modules.discard((runtime, module))
            if not loaded.modules:
                self._release(key)

    def _release(self, key: tuple[object, ...]) -> None:
        loaded = self._loaded.pop(key, None)
        if loaded is not None and not isinstance(loaded.kernel, str):
            loaded.kernel.release()

    def _finish(self) -> None:
        with self._lock:
            self._modules.clear()
            for key in list(self._loaded):
                self._release(key)
