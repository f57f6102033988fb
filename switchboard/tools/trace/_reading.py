"""Reading a saved trace, an event at a time."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

import ijson

from ._errors import TraceError
from ._summary import FORMAT, MARKER, Summary
from ._timeline import Event

Opener = Callable[[Path], AbstractContextManager[BinaryIO]]


def _checked(events: Iterator[Event]) -> Iterator[Event]:
    first = next(events, None)
    if not isinstance(first, dict) or first.get("name") != MARKER:
        raise TraceError("it was not written by switchboard trace")
    if (version := first["args"]["format"]) > FORMAT:
        raise TraceError(f"it has format {version}, which needs a later switchboard")
    yield first
    yield from events


def read_into(summary: Summary, path: Path, opener: Opener) -> None:
    try:
        with opener(path) as raw:
            file = gzip.GzipFile(fileobj=raw) if path.suffix == ".gz" else raw
            for event in _checked(ijson.items(file, "traceEvents.item", use_float=True)):
                summary.add(event)
    except (ijson.JSONError, EOFError, UnicodeError) as error:
        if isinstance(error, EOFError) or "premature EOF" in str(error):
            cause = "it is truncated"
        else:
            complaint = str(error).removeprefix("b'").replace("\\n", "\n").partition("\n")[0]
            cause = (
                f"it is not valid JSON ({complaint}). A trace is UTF-8 without a byte order mark, "
                "and a gzipped one ends in .gz"
            )
        raise TraceError(f"cannot read {path}: {cause}") from None
    except (OSError, zlib.error) as error:
        raise TraceError(
            f"cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from None
    except (KeyError, TypeError, AttributeError) as error:
        raise TraceError(f"cannot read {path}: an event is malformed ({error!r})") from None
