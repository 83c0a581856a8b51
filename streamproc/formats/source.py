"""A file as numbered lines, compressed or not, and the lines of it that were rejected."""

import gzip
import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import BufferedIOBase
from pathlib import Path

import polars as pl

from streamproc.errors import Mistake
from streamproc.messages.results import DeadLetter

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BLOCK_BYTES = 16 * 2**20
HEAD_BYTES = 2**20
HOPELESS_LINES = 100_000
"""A file that is mostly broken after this many rejections is refused without reading on."""


class Source:
    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_file():
            raise Mistake(f"{path} is not a plain file")
        self.path = path
        self._rejected: list[DeadLetter] = []
        self.records = 0  # lines that hold something, rejected or not

    def __str__(self) -> str:
        return str(self.path)

    @contextmanager
    def open(self) -> Iterator[BufferedIOBase]:
        with self.path.open("rb") as file:
            magic = file.peek()
            try:
                if magic.startswith(b"\x1f\x8b"):
                    yield gzip.GzipFile(fileobj=file)
                elif magic.startswith((b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")):
                    yield zstd.ZstdFile(file, options={zstd.DecompressionParameter.window_log_max: 31})
                else:
                    yield file
            except (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError) as error:
                raise Mistake(f"{self} is damaged or cut short: {error}") from None

    def head(self) -> "Block":
        return next(self.blocks(HEAD_BYTES), Block(self, 1, b"", last=True))

    def blocks(self, size: int = 0) -> Iterator["Block"]:
        """Whole lines, each ended by a line feed."""
        with self.open() as file:
            more = _read_lines(file, size).removeprefix(BOM_UTF8)
            old_mac = b"\n" not in more and b"\r" in more[:-1]
            rest, first = b"", 1
            while more:
                data = rest + (more.replace(b"\r", b"\n") if old_mac else more)
                more = _read_lines(file, size)
                if not more and not data.endswith(b"\n"):
                    data += b"\n"
                block = Block(self, first, data[: data.rfind(b"\n") + 1], last=not more)
                if block.data:
                    yield block
                rest, first = data[len(block.data) :], first + block.data.count(b"\n")

    def reject(self, line: int, raw: bytes, reason: str) -> None:
        self._rejected.append(DeadLetter.of(raw, reason, file=str(self), line=line))
        if len(self._rejected) >= HOPELESS_LINES:
            self.refuse_if_mostly_broken()

    def letters(self) -> list[DeadLetter]:
        return sorted(self._rejected, key=lambda letter: letter.source["line"])

    def refuse_if_mostly_broken(self) -> None:
        if 2 * len(self._rejected) > self.records:
            first = self.letters()[0]
            raise Mistake(
                f"{self} is mostly broken: {len(self._rejected):,} of {self.records:,} lines were rejected, "
                f"such as line {first.source['line']}: {first.reason}"
            )


@dataclass
class Block:
    source: Source
    first: int  # the number of its first line
    data: bytes
    last: bool

    @cached_property
    def lines(self) -> list[bytes]:
        return self.data.split(b"\n")[:-1]

    def table(self) -> pl.DataFrame:
        """The `line` and `content` of the lines that hold more than separators, quotes or a comment."""
        content = pl.Series("content", self.data.decode(errors="replace").split("\n"))
        lines = content.str.replace_all('"', "", literal=True).to_frame().with_row_index("line", self.first)
        return lines.with_columns(pl.col("content").str.strip_chars(" \t\r,;")).filter(
            pl.col("content").str.contains("^[^#]")
        )

    def matching(self, pattern: str, wanted: str) -> pl.DataFrame:
        """The part of `table` that matches. The rest is rejected."""
        lines = self.table()
        self.source.records += len(lines)
        garbled = pl.col("content").str.contains("\N{REPLACEMENT CHARACTER}", literal=True)
        sound = lines.select(pl.col("content").str.contains(pattern) & ~garbled).to_series()
        for line, is_garbled in lines.filter(~sound).select("line", garbled).iter_rows():
            self.reject(line, "the line is not UTF-8" if is_garbled else f"the line is not {wanted}")
        return lines.filter(sound)

    def cut(self, size: int) -> None:
        """Leave all but the first bytes to the next block."""
        self.data = self.data[:size]

    def reject(self, line: int, reason: str) -> None:
        self.source.reject(line, self.lines[line - self.first].removesuffix(b"\r"), reason)


def _read_lines(file: BufferedIOBase, size: int) -> bytes:
    return file.read(size or BLOCK_BYTES) + file.readline(BLOCK_BYTES)
