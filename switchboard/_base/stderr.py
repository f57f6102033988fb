"""The command prints its own words on stderr, and that must not change the exit status."""

import io
import os
import sys


class reporting:
    """This gives a file, whose text goes to stderr at the end of the block if that can be done."""

    def __enter__(self) -> io.StringIO:
        self._text = _Report()
        return self._text

    def __exit__(self, *exception: object) -> None:
        if sys.stderr is None:
            return
        try:
            with open(
                2, "w", encoding=sys.stderr.encoding, errors="backslashreplace", closefd=False
            ) as file:
                file.write(self._text.getvalue())
        except OSError:
            return


class _Report(io.StringIO):
    """This answers as stderr would, since a table asks its file how to draw itself."""

    encoding = getattr(sys.stderr, "encoding", "utf-8")

    def isatty(self) -> bool:
        return os.isatty(2)


def printable(text: str) -> str:
    """Return the text with its control characters escaped, so that it cannot steer a terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def say(text: str) -> None:
    """Print one message of the command's own."""
    with reporting() as stderr:
        print("switchboard:", "\n".join(map(printable, text.split("\n"))), file=stderr)
