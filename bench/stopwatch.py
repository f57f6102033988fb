"""Time a Python call as one batch of a race."""

import time


def timed(function, *arguments):
    """Return a function that makes the call once, and returns its nanoseconds."""

    def run():
        start = time.perf_counter_ns()
        function(*arguments)
        return time.perf_counter_ns() - start

    return run
