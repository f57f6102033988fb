"""Our hold on CUPTI: taken when something is wanted, and given back when nothing is."""

from collections.abc import Mapping

from switchboard import SourceError
from switchboard.sources.device import HeldError

from ..._native.sources.cuda import activities, cupti, hook
from ._library import NEEDS_DRIVER

_INVALID_PARAMETER = 1
_HELD = 39  # CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
_FINALIZES_SAFELY = 24  # 12.6. Before it, subscribing again crashes programs that use graphs.
_NONE: tuple[bool, frozenset[int]] = (False, frozenset())
_CALLBACK_SECONDS = 0.3  # seconds to wait for an exit callback to finalize in


class Subscription:
    def __init__(self, version: int, known: Mapping[int, frozenset[int]]) -> None:
        """`known` has our tables' ids, by CUPTI's domain."""
        self.last_status: int | None = None
        self._version = version
        self._known = known
        self._enabled: dict[int, tuple[bool, frozenset[int]]] | None = {}  # None: not known
        self._in_use = False  # since the last finalize, so that CUDA is still slowed down

    def deliver(self, wanted: Mapping[int, frozenset[int]], timed: bool, takeover: bool) -> None:
        """Have just these callbacks enabled, and with `timed` the activity records."""
        if not (timed or any(wanted.values())):
            self.release()
            return
        self.take(takeover)
        if not self._enable(wanted):  # someone else has finalized CUPTI
            self._lose()
            self.take(takeover)
            if not self._enable(wanted):
                raise SourceError("CUPTI rejects the handle that it has just given out")
        if status := activities.set_enabled(timed):
            self.last_status = status
            raise SourceError(f"CUPTI refuses to time the device's work: {self._explain(status)}")

    def take(self, takeover: bool) -> None:
        if cupti.handle():
            return
        holder = self._subscribe()
        if self.last_status == _HELD and takeover:
            if self._version < _FINALIZES_SAFELY:
                raise SourceError("taking over finalizes CUPTI, which is safe only from CUDA 12.6")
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
            activities.set_enabled(False)
            self.last_status = cupti.unsubscribe()
            self._lose()

    def is_lost(self) -> bool:
        return bool(cupti.handle()) and not cupti.accepts_handle()

    def finalize(self) -> None:
        """Only while we hold CUPTI, or can: another holder still relies on it."""
        if self.is_lost():
            self._lose()
            self._in_use = False
        if not self._in_use or self._version < _FINALIZES_SAFELY:
            self.release()
            return
        if not cupti.handle():
            self._subscribe()
        if cupti.handle():
            activities.set_enabled(False)
            self._enabled = None
            self.last_status = cupti.finalize(_CALLBACK_SECONDS)
            self._in_use = self.last_status is None
            hook.abandon_calls()

    def cancel_finalize(self) -> None:
        if not cupti.cancel_finalize(5):
            raise SourceError("CUPTI is still being finalized on another thread: try again")

    def _subscribe(self) -> str:
        self.last_status, holder = cupti.subscribe()
        if self.last_status == 0:
            self._enabled, self._in_use = {}, True
        return holder

    def _lose(self) -> None:
        cupti.forget_handle()
        activities.forget()
        hook.abandon_calls()

    def _enable(self, wanted: Mapping[int, frozenset[int]]) -> bool:
        """False if the handle is stale."""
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
        """An older library rejects the ids and domains that it does not have."""
        self.last_status = 0 if status == _INVALID_PARAMETER else status
        if self.last_status:
            raise SourceError(f"CUPTI refuses to change a callback: {self._explain(status)}")

    def _explain(self, status: int) -> str:
        return f"{cupti.status_name(status)} ({status})"
