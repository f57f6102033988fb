"""We take CUPTI when something is wanted, and give it back when nothing is."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from switchboard import SourceError
from switchboard.sources.device import HeldError

from ..._native.sources.cuda import activities, contexts, cupti, hook
from . import _driver as driver
from ._library import NEEDS_DRIVER

_INVALID_PARAMETER = 1
_HELD = 39  # CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
_FINALIZES_SAFELY = 24  # 12.6. Before it, subscribing again crashes programs that use graphs.
_NONE: tuple[bool, frozenset[int]] = (False, frozenset())
_CALLBACK_SECONDS = 0.3  # seconds to wait for an exit callback to finalize in
_TAKEOVER_SECONDS = 60.0
_FORK_SECONDS = 1.0


class Subscription:
    def __init__(self, version: int, known: Mapping[int, frozenset[int]]) -> None:
        """`known` has our tables' ids, by CUPTI's domain."""
        self.last_status: int | None = None
        self.is_shared = False
        self.is_paused = False
        """CUPTI has been given back for a fork, before CUDA has started."""
        self.has_leftovers = False
        """The program's own profiler has run since we last had CUPTI."""
        self._version = version
        self._lock = threading.RLock()  # for the steps, the flushes and the forks
        self._delivering: tuple[Mapping[int, frozenset[int]], bool, bool] = {}, False, False
        self._has_cuda_started = False
        self._gaps: list[str] = []
        self._known = known
        self._enabled: dict[int, tuple[bool, frozenset[int]]] | None = {}  # None: not known
        self._in_use = False  # since the last finalize, so that CUDA is still slowed down

    def deliver(self, wanted: Mapping[int, frozenset[int]], timed: bool, takeover: bool) -> None:
        """Have just these callbacks enabled, and with `timed` the activity records."""
        with self._lock:
            self._deliver(wanted, timed, takeover)
            self._delivering = wanted, timed, takeover

    def _deliver(self, wanted: Mapping[int, frozenset[int]], timed: bool, takeover: bool) -> None:
        if not (timed or any(wanted.values())):
            self.release()
            return
        if self.has_leftovers:
            self.reclaim(takeover)
        self.take(takeover)
        if not self._enable(wanted):  # someone else has finalized CUPTI
            self._lose()
            self.take(takeover)
            if not self._enable(wanted):
                raise SourceError("CUPTI rejects the handle that it has just given out")
        if not timed:
            self._stop_records()
        elif not activities.is_enabled() and (status := activities.enable()):
            self.last_status = status
            raise SourceError(f"CUPTI refuses to time the device's work: {self._explain(status)}")

    def take(self, takeover: bool) -> None:
        if cupti.handle():
            return
        holder = self._subscribe()
        if self.last_status == _HELD and takeover:
            if self._version < _FINALIZES_SAFELY:
                raise SourceError("taking over finalizes CUPTI, which is safe only from CUDA 12.6")
            self._end_the_holders_work()
            cupti.finalize_now()
            holder = self._subscribe()
        if self.last_status == _HELD:
            raise HeldError(
                f"CUPTI has one subscriber, and {holder or 'another tool'} holds it: stop that "
                "tool, or pass takeover=True if it has finished without letting go, as "
                "torch.profiler does unless TEARDOWN_CUPTI=1 is set"
            )
        if self.last_status:
            raise SourceError(
                f"CUPTI cannot subscribe: {self._explain(self.last_status)}. {NEEDS_DRIVER}"
            )

    def release(self) -> None:
        if cupti.handle():
            self._stop_records()
            self.last_status = cupti.unsubscribe()
            self._lose()

    def is_lost(self) -> bool:
        return bool(cupti.handle()) and not cupti.accepts_handle()

    def finalize(self) -> bool:
        """Return whether CUPTI has given up all that it had."""
        with self._lock:
            self._delivering = {}, False, False
            return self._finalize(self._version >= _FINALIZES_SAFELY)

    def reclaim(self, takeover: bool) -> None:
        """Clear CUPTI of what Kineto has left in it: its clock, and with `takeover` its hold."""
        if self._version < _FINALIZES_SAFELY:
            raise SourceError("getting CUPTI back is safe only from CUDA 12.6 on")
        # PyTorch sets it to 0 where a finalize would crash. With 1, Kineto finalizes on a thread
        # of its own, at a moment that we cannot know.
        if "TEARDOWN_CUPTI" in os.environ:
            raise SourceError("CUPTI is left to torch.profiler, since TEARDOWN_CUPTI is set")
        with self._lock:
            self.cancel_finalize()
            self.take(takeover)
            self._finalize(True)
            self.cancel_finalize()
            activities.restore_clock()
            self.has_leftovers = False

    def cancel_finalize(self) -> None:
        if not cupti.cancel_finalize(5):
            raise SourceError("CUPTI is still being finalized on another thread: try again")

    @contextmanager
    def locked(self, seconds: float) -> Iterator[bool]:
        """Yield whether it got the lock. While it has, the subscription stays as it is."""
        is_locked = self._lock.acquire(timeout=max(0, seconds))
        try:
            yield is_locked
        finally:
            if is_locked:
                self._lock.release()

    def follow_forks(self) -> None:
        os.register_at_fork(
            before=self._pause, after_in_parent=self._resume, after_in_child=self._resume_in_child
        )

    def take_gaps(self) -> list[str]:
        gaps, self._gaps = self._gaps, []
        return gaps

    def _pause(self) -> None:
        """Give CUPTI back before a fork, unless CUDA has started.

        A child can use CUDA if its parent has not, and CUPTI's threads would be missing there.
        """
        self._has_cuda_started = self._has_cuda_started or cupti.has_driver_started()
        if not self._has_cuda_started and self._lock.acquire(timeout=_FORK_SECONDS):
            self.is_paused = True
            self._finalize(True)  # safe in any version, since there is no graph yet

    def _resume(self) -> None:
        if not self.is_paused:
            return
        try:
            self._deliver(*self._delivering)
        except SourceError as error:
            self._gaps.append(f"what happened after a fork: {error}")
        finally:
            self.is_paused = False
            self._lock.release()

    def _resume_in_child(self) -> None:
        if self.is_paused:
            hook.resume_in_child()
            self._resume()
        else:  # it is inert
            self._has_cuda_started, self._lock = True, threading.RLock()

    def _finalize(self, is_safe: bool) -> bool:
        """Finalize only if we hold CUPTI, or can, since another holder still relies on it."""
        if self.is_lost():
            self._lose()
            self._in_use = False
        if not self._in_use or not is_safe:
            self.release()
            return False
        if not cupti.handle():
            self._subscribe()
        if not cupti.handle():
            return False
        self._stop_records()
        self._enabled = None
        self.last_status = cupti.finalize(_CALLBACK_SECONDS)
        self._in_use = self.last_status is None
        hook.abandon_calls()
        return not self._in_use and cupti.has_ended()

    def _subscribe(self) -> str:
        """Subscribe, sharing if possible, and return the name of any tool that holds CUPTI.

        Sharing is refused by an older driver, and after a subscriber that did not ask for it.
        """
        for shared in (True, False) if cupti.can_share() else (False,):
            self.last_status, holder = cupti.subscribe(shared)
            if self.last_status == 0:
                self._enabled, self._in_use, self.is_shared = {}, True, shared
                break
        return holder

    def _end_the_holders_work(self) -> None:
        """Wait and flush, as NVIDIA requires of a finalize outside an API exit callback."""
        if cupti.has_driver_started() and not driver.drain_all(_TAKEOVER_SECONDS):
            raise SourceError(
                f"taking over waits for the devices, whose work did not end in "
                f"{_TAKEOVER_SECONDS:g} s"
            )
        activities.flush_for_the_holder()

    def _stop_records(self) -> None:
        if activities.is_enabled():
            activities.disable()

    def _lose(self) -> None:
        cupti.forget_handle()
        activities.forget()
        contexts.forget()
        hook.abandon_calls()

    def _enable(self, wanted: Mapping[int, frozenset[int]]) -> bool:
        """Enable just those callbacks, or return False if the handle is stale."""
        before, self._enabled = self._enabled, None
        if not cupti.accepts_handle():
            return False
        after = {}
        for domain, ids in wanted.items():
            known = self._known[domain]
            # Most of a domain is enabled as a whole, so that ids newer than ours come too.
            whole = 2 * len(ids) > len(known)
            was_whole, on = (not whole, known) if before is None else before.get(domain, _NONE)
            if whole and not was_whole:
                self._check(cupti.enable_domain(True, domain))
                on = known | on
            elif was_whole and not whole and (before is None or not ids):
                self._check(cupti.enable_domain(False, domain))
                on = frozenset()
            else:
                whole = was_whole  # switching it off would interrupt the ids that stay
            for id in ids ^ on:
                self._check(cupti.enable(id in ids, domain, id))
            after[domain] = whole, ids
        self._enabled = after
        return True

    def _check(self, status: int) -> None:
        """Raise for a refusal, unless it is an older library's of an id or domain it lacks."""
        self.last_status = 0 if status == _INVALID_PARAMETER else status
        if self.last_status:
            raise SourceError(f"CUPTI refuses to change a callback: {self._explain(status)}")

    def _explain(self, status: int) -> str:
        return f"{cupti.status_name(status)} ({status})"
