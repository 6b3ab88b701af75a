"""A text file as blocks of whole lines in UTF-8, which is what Arrow splits."""

import io
import re
from collections.abc import Generator, Iterator
from pathlib import Path

from workbench.sources.containers import BLOCK, open_bytes, open_text, whole_lines

ALREADY_UTF8 = ("ascii", "utf-8", "utf-8-sig")
LONE_RETURN = re.compile(rb"\r[^\n]")


def utf8_blocks(path: Path, encoding: str, size: int) -> Generator[bytes, None, None]:
    """With every kind of line ending as a newline. A byte order mark may be left at the start."""
    with open_bytes(path) as file:
        start = file.read(BLOCK)
    ends_in_newlines = b"\n" in start and not LONE_RETURN.search(start)
    if encoding in ALREADY_UTF8 and ends_in_newlines:
        yield from _passed_through(path, encoding, size)
    else:
        with open_text(path, encoding) as text:
            while block := whole_lines(path, text, size):
                yield block.encode()


def _passed_through(path: Path, encoding: str, size: int) -> Iterator[bytes]:
    """To decode a file and encode it again takes as long as to split it."""
    with open_bytes(path) as file:
        while block := whole_lines(path, file, size):
            if not block.isascii():
                block.decode(encoding)  # which refuses what is not text
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            yield block


class Utf8Text:
    """Gives a block or a line at a time, each from where the other stopped."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._begun = blocks, io.BytesIO()

    def block(self) -> bytes:
        return self._begun.read() or next(self._blocks, b"")

    def line(self) -> str:
        if not (line := self._begun.readline()):
            self._begun = io.BytesIO(next(self._blocks, b""))
            line = self._begun.readline()
        return line.decode()

    def __iter__(self) -> Iterator[str]:
        return iter(self.line, "")
