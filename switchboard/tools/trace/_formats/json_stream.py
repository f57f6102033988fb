"""Walking a JSON file that is larger than memory. `json` parses each value.

The streaming parsers built on yajl cannot read all that a trace holds: they refuse integers from
2**63 on, and the lone surrogates of a file name that is not UTF-8.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from .._errors import TraceError

MAX_VALUE = 8 << 20  # characters
_CHUNK = 1 << 18
_AHEAD = 1 << 13  # more than any number has, since one that is cut in two would still parse
_TOKEN = re.compile(r"[^ \t\r\n]")
_decode = json.JSONDecoder().raw_decode


class JsonStream:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._at = 0
        self._lines_dropped = 0

    @property
    def line(self) -> int:
        return self._lines_dropped + self._text.count("\n", 0, self._at) + 1

    def peek(self) -> str:
        """The next character that is no white space, or nothing at the end."""
        while True:
            found = _TOKEN.search(self._text, self._at)
            self._at = found.start() if found else len(self._text)
            if len(self._text) - self._at > _AHEAD or not self._read(_CHUNK):
                return found[0] if found else ""

    def hand_over(self, take: Callable[[bytes], int]) -> None:
        """To a faster reader, which gets what is at hand as UTF-8 and says how much it took."""
        rest = self._text[self._at :].encode()
        taken = take(rest)
        self._at += taken if self._text.isascii() else len(rest[:taken].decode())

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, self._at = _decode(self._text, self._at)
                return value
            except json.JSONDecodeError as error:
                self._read_more_after(error)
            except ValueError:
                raise TraceError(f"a number on line {self.line} has too many digits") from None

    def keys(self) -> Iterator[str]:
        """Of an object. The caller takes each key's value."""
        for _ in self._members("{", "}"):
            if self.peek() != '"':
                raise self._invalid("Expecting a name in double quotes")
            key = self.value()
            self._take(":")
            yield key

    def items(self) -> Iterator[Any]:
        """Of an array."""
        for _ in self._members("[", "]"):
            yield self.value()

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
        if more:
            self._lines_dropped = self.line - 1
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _read_more_after(self, error: json.JSONDecodeError) -> None:
        """If the value may only be cut off by the end of what has been read. Otherwise raise."""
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
