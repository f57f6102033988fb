"""A board counts what it drops, and what fails."""

import attrs


@attrs.frozen
class Stats:
    """These are the counts of a board, or of one subscriber.

    Attributes:
        dropped: The events that a queue had no room for, or that the exit cut off. A span counts as
            two, and an event counts once for each subscriber that lost it.
        errors: The exceptions that handlers have raised.
        registrations: The registrations that are in force now.
    """

    dropped: int
    errors: int
    registrations: int
