"""On standby, a thread in the program records when `snapshot --next` asks."""

from __future__ import annotations

import os
import time

from ...._native.platform.threads import start_python_thread
from ...._native.tools.trace.requests import SIZE, Requests
from .step_counter import STEPS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...._native.tools.trace.recorder import Recorder
    from .recording import Recording

REQUESTS = "requests"  # the file's name
_POLL_SECONDS = 0.02


def make_requests(folder: str) -> None:
    with open(os.path.join(folder, REQUESTS), "wb") as file:
        file.write(bytes(SIZE))


def _serve(recording: Recording, state: Recorder, requests: Requests) -> None:
    """A process that starts, or is forked, during a request takes part in it."""
    number = 0
    while True:
        requests.wait(number)
        number, name, ranges, until_ns = requests.latest()
        if time.monotonic_ns() < until_ns:
            recording.turn_on(name or (STEPS if ranges else None), 0, ranges or 2**62)
            while not (ranges and state.has_had_ranges):
                state.answer(number, number - 1)
                time.sleep(_POLL_SECONDS)
                latest, *_, until_ns = requests.latest()
                if latest != number or time.monotonic_ns() >= until_ns:
                    break
            recording.turn_off()
            state.answer(number, number)
        else:
            recording.turn_off()


def stand_by(recording: Recording, state: Recorder, folder: str) -> None:
    try:
        with open(os.path.join(folder, REQUESTS), "r+b", buffering=0) as file:
            requests = Requests(file.fileno())
    except FileNotFoundError:  # the command has ended
        return
    start_python_thread("sb-standby", lambda: _serve(recording, state, requests))
