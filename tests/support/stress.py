"""This is the Python half of native/stress.c: its Python handlers, forks, and the final counts.

All of this goes on at once, with choices drawn from a seed:

- Eight native threads make instants, spans, nested emits and lookups, to C, inline, queued and
  batched handlers.
- Two register, mute, unmute and remove handlers, and add callbacks and domains.
- One finalizes and re-enables.
- One starts short-lived threads, which emit and call Python.
- The main thread registers and removes Python handlers, overflows a queue, finalizes a tool, crowds
  in more tools than there are delivery threads, and forks.

Each emit to the counting handler is checked by itself: one call if the board was live throughout,
none if it was finalized, and never two. Queued events that were delivered or counted as dropped add
up to those sent, with each lasting thread's in order. A handler's data is freed as soon as its
removal returns. A forked child emits, registers and checks its own counts.
"""

import ctypes
import os
import random
import signal
import threading
import time
import traceback
import warnings
from collections import Counter
from contextlib import ExitStack

from switchboard import Site, Switchboard

WAIT = 100
TOTALS = "heard queued queued_beside_witness queued_spans inline_calls writes cycles threads"


class Payload(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_uint64) for name in ("thread", "sequence", "length")),
        ("text", ctypes.c_char_p),
    ]


class Stress:
    def __init__(self, library, seed):
        self.lib, self.random = ctypes.CDLL(library), random.Random(seed)
        self.cycled, self.steady = Switchboard(), Switchboard()
        self.start_counts()
        names = ["solo", "vacant", "mixed", "outer"]
        self.cycled.add_domain("cycled", names, layouts={"mixed": Payload})
        layouts = dict.fromkeys(["queued", "queued_span"], Payload)
        domain = self.steady.add_domain("steady", [*layouts, "inlined", "python"], layouts=layouts)
        self.python = domain["python"]
        self.cycled.register("cycled", "mixed", self.check_queued, queued=True)
        self.bystander = self.cycled.subscriber("bystander")
        self.bystander.register("cycled", "mixed", self.count_beside, queued=True, task=True)
        self.steady.register("steady", "queued*", self.check_queued, queued=True)
        self.steady.register("steady", "queued_span", self.check_batch, batch=True)
        self.steady.register("steady", "inlined", self.count_inline)
        boards = map(ctypes.py_object, (self.cycled, self.steady))
        ctypes.PyDLL(library).prepare(*boards, seed)

    def start_counts(self):
        self.delivered, self.latest, self.done = Counter(), {}, Counter()
        self.inline_calls, self.inline_lock = 0, threading.Lock()
        self.dropped_before = self.steady.stats().dropped

    def check_queued(self, event):
        data, site = event.data, event.site
        self.delivered[event.name, site] += 1
        assert data.text == "x" * data.length
        if site is Site.EXIT:
            assert event.slot == (data.thread, data.sequence)
            return
        event.slot = data.thread, data.sequence
        assert self.latest.get((event.domain, data.thread), 0) < data.sequence
        if data.thread < 16:  # the threads that last
            self.latest[event.domain, data.thread] = data.sequence

    def check_batch(self, batch):
        self.delivered["batched"] += len(batch)
        assert list(map(len, batch["text"])) == batch["length"].tolist()

    def count_beside(self, event):
        self.delivered["beside"] += event.task is not None

    def count_inline(self, event):
        with self.inline_lock:
            self.inline_calls += 1

    def totals(self):
        names = TOTALS.split()
        values = (ctypes.c_long * len(names))()
        self.lib.read_totals(values)
        return Counter(dict(zip(names, values, strict=True))) + self.done

    def check_counts(self):
        assert self.steady.flush(WAIT) and self.cycled.flush(WAIT)
        sent, got = self.totals(), self.delivered
        cycled, steady = self.cycled.stats(), self.steady.stats()
        assert cycled.errors == steady.errors == 0
        assert self.inline_calls == sent["inline_calls"]
        assert got["queued_span", Site.ENTER] == got["queued_span", Site.EXIT]
        assert got["batched"] == 2 * got["queued_span", Site.EXIT]
        assert sent["queued_beside_witness"] == got["mixed", Site.INSTANT] == got["beside"]
        assert sent["queued"] + 2 * sent["queued_spans"] == (
            got["queued", Site.INSTANT]
            + 2 * got["queued_span", Site.EXIT]
            + (steady.dropped - self.dropped_before)
        )

    def come_and_go(self):
        """Add and remove Python handlers beside the lasting ones, which must get every event."""
        late, seen, removed = [], [], False

        def passing(event):
            event.slot = [event.data.sequence]
            if removed:
                late.append(event)

        options = {"once": self.random.random() < 0.2, "stack": self.random.choice([0, 0, 5])}
        with self.steady.subscriber("passing") as tool:
            tool.register("steady", "queued*", passing, queued=True, **options)
            tool.register("steady", "queued*", lambda _: removed and late.append(_), batch=True)
            tool.register("steady", "python", lambda event: seen.append(event.data))
            for number in range(20):
                self.python.emit(number)
            time.sleep(self.random.random() / 200)
            if self.random.random() < 0.5:
                assert tool.finalize(WAIT)
                removed = True
                time.sleep(0.001)
                removed = False
                tool.reenable()
            assert tool.close(WAIT)
        removed = True
        assert self.steady.flush(WAIT) and not late and seen == list(range(20))
        self.done["python_writes"] += 1

    def crowd(self):
        """Add more tools than there are delivery threads, which end afterwards."""
        heard = [[] for _ in range(70)]
        with ExitStack() as tools:
            for events in heard:
                tool = tools.enter_context(self.steady.subscriber("one of many"))
                tool.register("steady", "python", events.append, queued=True)
            for number in range(3):
                self.python.emit(number)
            assert self.steady.flush(WAIT)
        assert all([event.data for event in events] == [0, 1, 2] for events in heard)

    def overflow(self):
        """Fill one tool's queue behind a handler that does not return until then."""
        entered, released = threading.Event(), threading.Event()
        dropped = self.steady.stats().dropped

        def hold(event):
            entered.set()
            released.wait(WAIT)

        with self.steady.register("steady", "queued", hold, queued=True, once=True):
            assert entered.wait(WAIT)
            self.lib.flood()
            released.set()
        assert self.steady.stats().dropped > dropped
        self.done["overflows"] += 1

    def fork(self):
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if child == 0:
            try:
                signal.alarm(WAIT)
                self.start_counts()
                self.lib.run_in_child()
                self.check_counts()
                os._exit(0)
            except BaseException:
                traceback.print_exc()
            os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        self.done["forks"] += 1

    def run_until(self, goals):
        """`goals` are the least that the totals must reach. It forks only if they name forks."""
        while not self.totals() >= Counter(goals):
            self.come_and_go()
            if "forks" in goals and self.random.random() < 0.5:
                self.fork()
            if self.random.random() < 0.01:
                self.overflow()

    def run(self, goals, measure=lambda: 0):
        """Return the totals, and `measure()` at each tenth of the way."""
        self.lib.start()
        self.overflow()  # from here on, all of the queue is resident
        self.crowd()  # before measuring, since 70 more queues take memory of their own
        measures = []
        for tenth in range(1, 11):
            self.run_until({name: goal * tenth // 10 for name, goal in goals.items()})
            measures.append(measure())
        self.lib.stop()
        self.check_counts()
        assert self.cycled.stats().registrations == 5 and self.steady.stats().registrations == 3
        return dict(self.totals()), measures
