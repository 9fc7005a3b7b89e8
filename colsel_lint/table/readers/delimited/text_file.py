"""A text file as a stream of UTF-8, whatever its encoding and compression."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.table import limits
from colsel_lint.table.readers.encoding import encoding_of, wrong_encoding
from colsel_lint.table.stored_file import StoredFile


class TextFile(NamedTuple):
    """Positions are offsets into the text as UTF-8."""

    file: StoredFile
    encoding: str

    @classmethod
    def of(cls, file: StoredFile, given_encoding: str | None) -> "TextFile":
        with file.open_stream() as stream:
            head = stream.read(limits.MAX_LINE_BYTES)
        if len(head) == limits.MAX_LINE_BYTES:
            # A cut inside a character would rule its encoding out. An even position next to a line feed is between
            # two characters, in UTF-8 and in UTF-16 of either byte order.
            line_feed = head.rfind(b"\n")
            head = head[: line_feed + line_feed % 2] if line_feed > 0 else head
        return cls(file, encoding_of(head, given_encoding, file.shown))

    @property
    def is_seekable(self) -> bool:
        return self.encoding == "utf-8" and not self.file.compression

    @contextmanager
    def open(self, position: int = 0) -> Iterator[pa.NativeFile]:
        try:
            with self.file.open_stream() as stored:
                stream = pa.transcoding_input_stream(stored, self.encoding, "utf-8")
                if self.is_seekable:
                    stream.seek(position)
                else:
                    stream.read(position)
                yield stream
        except UnicodeError:
            raise wrong_encoding(self.encoding, self.file.shown) from None

    def head(self) -> bytes:
        """The first lines, which end with a whole one."""
        with self.open() as stream:
            head: bytes = stream.read(limits.MAX_LINE_BYTES)
        if len(head) < limits.MAX_LINE_BYTES:
            return head
        last_line_end = max(head.rfind(b"\n"), head.rfind(b"\r"))
        if last_line_end < 0:
            raise self.long_row_error(0)
        return head[: last_line_end + 1]

    def decode(self, text: bytes, position: int) -> str:
        """Decodes the text that begins at this position."""
        try:
            return text.decode()
        except UnicodeDecodeError as error:
            raise wrong_encoding("UTF-8", self.file.shown, self.line_at(position + error.start)) from None

    def line_at(self, position: int) -> int:
        """The number of the line at a position. It reads the file up to there, so it is meant for messages only."""
        line = 1
        with self.open() as stream:
            for start in range(0, position, limits.MAX_LINE_BYTES):
                line += count_lines(stream.read(min(limits.MAX_LINE_BYTES, position - start)))
        return line

    def long_row_error(self, position: int) -> InputError:
        limit = f"the limit of {limits.MAX_LINE_BYTES:,} bytes"
        problem = f"a row is longer than {limit}, or opens a quote that never closes"
        return InputError(problem, self.file.shown, self.line_at(position))


def count_lines(text: bytes) -> int:
    return text.count(b"\n") or text.count(b"\r")
