"""This module polls a device, since no runtime has a wait with a timeout."""

import time
from collections.abc import Callable

TIMEOUT_SECONDS = 60.0  # for work that nothing but the device holds up


def poll(is_done: Callable[[], bool], seconds: float) -> bool:
    began = time.monotonic()
    while not is_done():
        waited = time.monotonic() - began
        if waited >= seconds:
            return False
        time.sleep(min(waited / 8, 0.005))
    return True
