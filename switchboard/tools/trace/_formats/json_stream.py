"""This module walks a JSON file that is larger than memory. `json` parses each value.

The streaming parsers built on yajl cannot read all that a trace holds: they refuse integers from
2**63 on, and the lone surrogates of a file name that is not UTF-8.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TextIO

from ...._native.tools.columns.chrome import count_lines
from .._errors import TraceError

MAX_VALUE = 8 << 20  # characters
_CHUNK = 1 << 18
_AHEAD = 1 << 13  # more than any number has, since one that is cut in two would still parse
_TOKEN = re.compile(r"[^ \t\r\n]")
_BAD_BYTE = re.compile("[\udc80-\udcff]")
_decode = json.JSONDecoder().raw_decode


class JsonStream:
    """`file` may give a lone surrogate for each byte that is not UTF-8, which is replaced."""

    def __init__(self, file: TextIO, on_read: Callable[[], object] = bool) -> None:
        self._file, self._on_read = file, on_read
        self.has_bad_bytes = False
        self.last = ""
        """This is the text of the latest value."""
        self.mend: Callable[[str, int], tuple[str, int] | None] | None = None
        """It gets a text and the start of an invalid value, and may return a valid one and its end.
        """
        self._text = ""
        self._at = 0
        self._lines_dropped = 0

    @property
    def line(self) -> int:
        return self._lines_dropped + count_lines(self._text[: self._at].encode()) + 1

    def peek(self) -> str:
        """Return the next character that is no white space, or nothing at the end."""
        while True:
            found = _TOKEN.search(self._text, self._at)
            self._at = found.start() if found else len(self._text)
            if len(self._text) - self._at > _AHEAD or not self._read(_CHUNK):
                return found[0] if found else ""

    def hand_over(self, take: Callable[[bytes], int]) -> None:
        """Give what is at hand to a faster reader, as UTF-8. It returns how much it took."""
        rest = self._text[self._at :].encode()
        taken = take(rest)
        self._at += taken if self._text.isascii() else len(rest[:taken].decode())

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decode(self._text, self._at)
                self.last, self._at = self._text[self._at : end], end
                return value
            except json.JSONDecodeError as error:
                if self.mend and (mended := self.mend(self._text, self._at)):
                    with suppress(ValueError):
                        value, (self.last, self._at) = json.loads(mended[0], strict=False), mended
                        return value
                self._read_more_after(error)
            except ValueError:
                raise TraceError(f"a number on line {self.line} has too many digits") from None

    def skip(self, levels: int = 2) -> None:
        """Pass over a value. Within that many levels it goes piece by piece, so it may be long."""
        if not levels or (start := self.peek()) not in ("{", "["):
            self.value()
            return
        for _ in self.keys() if start == "{" else self._members("[", "]"):
            self.skip(levels - 1)

    def keys(self) -> Iterator[str]:
        """Yield an object's keys. The caller takes each one's value."""
        for _ in self._members("{", "}"):
            if self.peek() != '"':
                raise self._invalid("Expecting a name in double quotes")
            key = self.value()
            self._take(":")
            yield key

    def items(self, may_be_open: bool = False) -> Iterator[Any]:
        """Yield an array's values. If it `may_be_open`, it can end after any, or a comma."""
        for _ in self._members("[", "]"):
            if may_be_open and self.peek() in ("", "]"):
                self._at += len(self.peek())
                return
            yield self.value()
            if may_be_open and not self.peek():
                return

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self.peek() == closing:
            self._at += 1
            return
        yield
        while self._take("," + closing) == ",":
            yield

    def _take(self, choices: str) -> str:
        found = self.peek()
        if not found or found not in choices:
            raise self._invalid(f"Expecting {' or '.join(map(repr, choices))}")
        self._at += 1
        return found

    def _read(self, size: int) -> bool:
        more = self._file.read(size)
        self._on_read()
        if not more.isascii():
            more, count = _BAD_BYTE.subn("\ufffd", more)
            self.has_bad_bytes |= count > 0
        if more:
            self._lines_dropped = self.line - 1
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _read_more_after(self, error: json.JSONDecodeError) -> None:
        """Read more if the value may only have been cut off by the last read, or else raise."""
        in_string = error.msg.startswith("Unterminated string")
        if in_string or len(self._text) - error.pos < _AHEAD:
            held = len(self._text) - self._at
            if held >= MAX_VALUE:
                raise TraceError(
                    f"the value on line {self.line} is longer than the limit of "
                    f"{MAX_VALUE} characters"
                )
            if self._read(min(max(held, _CHUNK), MAX_VALUE - held)):
                return
        self._at = len(self._text) if in_string else error.pos
        raise self._invalid(error.msg.removesuffix(" at"))

    def _invalid(self, complaint: str) -> TraceError:
        rest = self._text[self._at :]
        if "}" not in rest and not self._file.read(1):
            return TraceError("it is truncated")
        return TraceError(
            f"it is not valid JSON on line {self.line} ({complaint} at {rest[:20]!r})"
        )
