"""A board's counters."""

import attrs


@attrs.frozen
class Stats:
    """The counts of a board, or of one subscriber.

    - `dropped`: events that a queue had no room for, or that the exit cut off. A span counts as
      two, and an event counts once for each subscriber that lost it.
    - `errors`: exceptions that handlers have raised.
    - `registrations`: those in force now.
    """

    dropped: int
    errors: int
    registrations: int
