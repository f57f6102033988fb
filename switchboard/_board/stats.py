"""A board's counters."""

import attrs


@attrs.frozen
class Stats:
    dropped: int
    """Events that did not fit into the queue. A span counts as two."""
    errors: int
    """Exceptions raised by handlers."""
    registrations: int
    """Registrations that are in force now."""
