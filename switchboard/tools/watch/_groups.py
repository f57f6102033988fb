"""A group watches a model or a mapping, with a watch for each member that it has now."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator

import attrs
import numpy as np

from switchboard import ArgumentTypeError, ArgumentValueError, LimitError, SourceError

from . import _targets
from ._changes import log_problem
from ._checks import Checks
from ._models import Member, Model
from ._views import View
from ._watch import Moment, Watch, When, first_look, has_floats


@attrs.frozen
class Options:
    when: When
    dump_nums: int
    optimizer: bool


class Group:
    """A group has a watch for each member whose name `choose` accepts."""

    def __init__(
        self, target: object, options: Options, choose: Callable[[str], bool] = lambda name: True
    ) -> None:
        self.target = target
        self.watches: dict[str, Watch] = {}
        """An absent member keeps its watch here, so that it comes back as it was watched."""
        self._removed: set[str] = set()
        self._options, self._choose = options, choose
        self._models: list[tuple[str, Model]] = []
        self._fingerprints: list[object] = []
        self._places: dict[str, Hashable] = {}
        self._is_incomplete = False
        self._refused: set[str] = set()

    def add_model(self, prefix: str, model: Model) -> None:
        self._models.append((prefix, model))

    def add_fixed(self, name: str, target: object, view: View) -> None:
        """Add a target that cannot move, such as an array."""
        self.watches[name] = self._new_watch(name, target, view)

    @property
    def prefixes(self) -> list[str]:
        return [prefix for prefix, _ in self._models]

    def names(self) -> list[str]:
        return [*self.watches, *(name for name, _, _ in self._members())]

    def remove(self, watches: list[Watch]) -> None:
        for watch in watches:
            if self.watches.get(watch.name) is watch:
                del self.watches[watch.name]
                self._removed.add(watch.name)

    def has_moved(self) -> bool:
        now = [model.fingerprint() for _, model in self._models]
        return self._is_incomplete or now != self._fingerprints

    def follow(self, checks: Checks, moment: Moment) -> None:
        """Bring the watches in line with the members."""
        self._is_incomplete = False
        present = {name: (model, member) for name, model, member in self._members()}
        left = [
            name
            for name, place in self._places.items()
            if name not in present or present[name][1].place != place
        ]
        for name in left:
            del self._places[name]
            if (watch := checks.watches.get(name)) is not None:
                checks.look_at(watch, moment)
                checks.drop(watch)
                if name not in present:
                    watch.release()
        for name, (model, member) in present.items():
            if name not in checks.watches:
                self._take_up(checks, moment, name, model, member)
        self._models = [each for each in self._models if each[1].fingerprint() is not None]
        self._fingerprints = [model.fingerprint() for _, model in self._models]

    def _members(self) -> Iterator[tuple[str, Model, Member]]:
        """Yield the chosen members. Tied weights come once, under the first of their names."""
        seen = set()
        for prefix, model in self._models:
            for member in model.members():
                name = ".".join(filter(None, [prefix, member.name]))
                if (not member.place or member.place not in seen) and self._choose(member.name):
                    seen.add(member.place)
                    if name not in self._removed:
                        yield name, model, member

    def _take_up(
        self, checks: Checks, moment: Moment, name: str, model: Model, member: Member
    ) -> None:
        try:
            view = _targets.view_of(model.pin(member), None)
            if self._options.when == "nonfinite" and not has_floats(view):
                return
            if not view.verify():
                self._is_incomplete = True  # a graph is being captured
                return
            watch = self.watches.get(name)
            if watch is None:
                watch = self.watches[name] = self._new_watch(name, member.target, view)
                watch.is_member = True
            else:
                watch.move_to(view, keeps_values=not member.is_gradient)
        except (ArgumentTypeError, ArgumentValueError, LimitError, SourceError) as error:
            if name not in self._refused:
                self._refused.add(name)
                log_problem(name, f"it is not watched: {error}")
            return
        watch.target = member.target
        if member.is_gradient and watch.when == "nonfinite":
            watch.known = np.zeros_like(watch.known)  # so that one which is born bad is reported
        self._places[name] = member.place
        checks.add(watch)
        checks.look_at(watch, moment)

    def _new_watch(self, name: str, target: object, view: View) -> Watch:
        options = self._options
        watch = Watch(name, target, view, first_look(name, view), options.when, options.dump_nums)
        watch.is_swept = True
        watch.allows_optimizer = not options.optimizer and options.when != "nonfinite"
        return watch
