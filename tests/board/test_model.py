"""Random operations on a board and on a plain model of it must give the same calls."""

from fnmatch import fnmatchcase

import attrs
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from switchboard import ALL, ConflictError, Site, Switchboard

NAMES = ["ax", "bx", "ay", "by"]  # the last two are added later
selectors = st.sampled_from([ALL, "a*", "*x", "ax", "bx"])
tools = st.integers(0, 1)
handlers = st.integers(0, 2)
picks = st.integers(0, 50)


def matches(selector, name):
    return selector == ALL or fnmatchcase(name, selector)


@attrs.define(eq=False)
class Registered:
    real: object
    who: tuple  # the tool and the handler
    selector: object
    options: dict
    future: list  # (selector, covers), for names added later
    spent: bool = False


@attrs.define(eq=False)
class Place:
    """A place is one handler on one name, while any of its registrations holds it there."""

    who: tuple
    options: dict
    holders: list


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.board = Switchboard(errors="raise")
        self.domain = self.board.add_domain("d", NAMES[:2])
        self.tools = [self.board, self.board.subscriber("tool")]
        self.calls = {False: [], True: []}  # by `queued`
        self.handlers = {(t, h): self.handler((t, h)) for t in range(2) for h in range(3)}
        self.places = {name: [] for name in NAMES[:2]}
        self.registered, self.spans, self.mutes = [], [], [[], []]
        self.finalized = self.is_tool_finalized = False

    def handler(self, who):
        def handle(event):
            self.calls[who[1] == 2].append((who, event.name, event.site, event.slot))
            event.slot = who, event.data

        return handle

    def is_muted(self, tool, name):
        return next((off for s, off in reversed(self.mutes[tool]) if matches(s, name)), False)

    def listeners(self, name):
        live = [p for p in self.places[name] if p.holders and not p.holders[0].spent]
        if self.finalized:
            return []
        first = [p for p in live if p is next(q for q in live if q.who == p.who)]
        unmuted = [p for p in first if not self.is_muted(p.who[0], name)]
        unmuted = [p for p in unmuted if not (self.is_tool_finalized and p.who[0] == 1)]
        return sorted(unmuted, key=lambda place: -place.options["priority"])

    def occupy(self, registered, name):
        places = [p for p in self.places[name] if p.who == registered.who and p.holders]
        if any(registered in place.holders for place in places):
            return
        shared = [p for p in places if p.options == registered.options and not p.options["once"]]
        if shared:
            shared[0].holders.append(registered)
        else:
            self.places[name].append(Place(registered.who, registered.options, [registered]))

    def drop(self, registered, keep=None):
        registered.future.clear()
        for place in (p for places in self.places.values() for p in places):
            if registered in place.holders and place is not keep:
                place.holders.remove(registered)

    def is_active(self, registered):
        return any(covers for _, covers in registered.future) or any(
            registered in place.holders for places in self.places.values() for place in places
        )

    def expect(self, places, name, site, data):
        assert self.board.flush()
        for queued, calls in self.calls.items():
            slots = [(p.who, data) if site is Site.EXIT else None for p in places]
            expected = [(p.who, name, site, slot) for p, slot in zip(places, slots, strict=True)]
            expected = [call for call in expected if (call[0][1] == 2) == queued]
            if queued:  # two tools' queues keep no order between them
                calls.sort(key=lambda call: call[0])
                expected.sort(key=lambda call: call[0])
            assert calls == expected
            calls.clear()

    def begin(self, name):
        places = self.listeners(name)
        for place in places:
            if place.options["once"]:
                place.holders[0].spent = True
                self.drop(place.holders[0], keep=place)
        return places

    def end(self, places):
        for place in places:
            if place.options["once"]:
                place.holders.clear()

    def name(self, pick):
        return list(self.places)[pick % len(self.places)]

    @rule(tool=tools, handler=handlers, selector=selectors, high=st.booleans(), once=st.booleans())
    def register(self, tool, handler, selector, high, once):
        who = tool, handler
        options = {"priority": int(high), "once": once, "queued": handler == 2}
        names = [name for name in self.places if matches(selector, name)]
        live = [r for r in self.registered if r.who == who and self.is_active(r) and not r.spent]
        sharing = [r for r in live if any(r in p.holders for n in names for p in self.places[n])]
        same = [
            r
            for r in live
            if r.selector == selector and (r in sharing or any(on for _, on in r.future))
        ]
        call = lambda: self.tools[tool].register("d", selector, self.handlers[who], **options)  # noqa: E731
        if any(r.options != options for r in sharing + same):
            with pytest.raises(ConflictError):
                call()
            return
        real = call()
        registered = next((r for r in self.registered if r.real is real), None)
        assert registered in same if same else registered is None
        if registered is None:
            registered = Registered(real, who, selector, options, [])
            self.registered.append(registered)
        self.add_rule(registered, selector, True)
        for name in names:
            self.occupy(registered, name)

    def add_rule(self, registered, selector, covers):
        if selector not in NAMES:
            kept = [each for each in registered.future if selector not in (ALL, each[0])]
            registered.future[:] = [*kept, (selector, covers)]

    @precondition(lambda self: self.registered)
    @rule(pick=picks)
    def remove(self, pick):
        registered = self.registered[pick % len(self.registered)]
        assert registered.real.remove()
        self.drop(registered)

    @rule(tool=tools, handler=handlers, selector=selectors)
    def unregister(self, tool, handler, selector):
        who = tool, handler
        names = [name for name in self.places if matches(selector, name)]
        places = [p for name in names for p in self.places[name] if p.who == who and p.holders]
        found = self.tools[tool].unregister("d", selector, self.handlers[who])
        mine = [r for r in self.registered if r.who == who and self.is_active(r)]
        for place in places:
            place.holders.clear()
        for registered in mine:
            self.add_rule(registered, selector, False)
        assert found == bool(places or not all(map(self.is_active, mine)))

    @rule(tool=tools, selector=selectors, off=st.booleans())
    def mute(self, tool, selector, off):
        (self.tools[tool].disable if off else self.tools[tool].enable)("d", selector)
        self.mutes[tool].append((selector, off))

    @rule()
    def close(self):
        self.is_tool_finalized = False
        assert self.tools[1].close()
        self.tools[1], self.mutes[1] = self.board.subscriber("tool"), []
        for registered in self.registered:
            if registered.who[0] == 1:
                self.drop(registered)

    @precondition(lambda self: len(self.places) < len(NAMES))
    @rule()
    def add_callback(self):
        name = NAMES[len(self.places)]
        self.domain.add(name)
        self.places[name] = []
        for registered in self.registered:
            if next((on for s, on in reversed(registered.future) if matches(s, name)), False):
                self.occupy(registered, name)

    @rule(finalized=st.sampled_from([False, False, False, True]))
    def finalize_or_reenable(self, finalized):
        if finalized:
            assert self.board.finalize()
            self.spans = [(span, name, places, False) for span, name, places, _ in self.spans]
        else:
            self.board.reenable()
        self.finalized = finalized

    @rule(finalized=st.booleans())
    def finalize_or_reenable_the_tool(self, finalized):
        if finalized:
            assert self.tools[1].finalize()
            for _, _, places, _ in self.spans:
                self.end([place for place in places if place.who[0] == 1])
                places[:] = [place for place in places if place.who[0] == 0]
        else:
            self.tools[1].reenable()
        self.is_tool_finalized = finalized

    @rule(pick=picks)
    def emit(self, pick):
        name = self.name(pick)
        places = self.begin(name)
        self.domain[name].emit()
        self.expect(places, name, Site.INSTANT, None)
        self.end(places)

    @rule(pick=picks)
    def enter(self, pick):
        name = self.name(pick)
        places = self.begin(name)
        span = self.domain[name].span(data := object()).__enter__()
        self.expect(places, name, Site.ENTER, data)
        self.spans.append(((span, data), name, places, True))

    @precondition(lambda self: self.spans)
    @rule(pick=picks)
    def exit(self, pick):
        (span, data), name, places, unbroken = self.spans.pop(pick % len(self.spans))
        span.__exit__(None, None, None)
        self.expect([p for p in reversed(places) if p.holders and unbroken], name, Site.EXIT, data)
        self.end(places)

    @invariant()
    def agrees(self):
        for name in self.places:
            assert self.domain[name].active == bool(self.listeners(name))
            for tool in range(2):
                assert self.tools[tool].is_enabled("d", name) != self.is_muted(tool, name)
        active = [self.is_active(registered) for registered in self.registered]
        assert [registered.real.active for registered in self.registered] == active
        assert self.board.stats().registrations == sum(active)


TestBoard = Machine.TestCase
TestBoard.settings = settings(max_examples=200, stateful_step_count=60)
