"""Decodes a block of JSON lines, and rejects the broken ones."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import msgspec

from streamproc.formats.source import Block

T = TypeVar("T")
UNREADABLE = ValueError, RecursionError


def explain(error: Exception, line: bytes) -> str:
    return "the line is not UTF-8" if isinstance(error, UnicodeDecodeError) else str(error)


def decode_lines(
    block: Block, decode: Callable[[bytes], T], reason: Callable[[Exception, bytes], str] = explain
) -> tuple[list[int], list[T]]:
    """The numbers of the sound lines, and their values. Each line is decoded once."""
    numbers: list[int] = []
    values: list[T] = []
    lines, at = iter(block.lines), block.first
    while True:
        before = len(values)
        try:
            values.extend(map(decode, lines))
            failure = None
        except UNREADABLE as error:
            failure = error
        done = len(values) - before
        numbers += range(at, at + done)
        block.source.records += done
        if not failure:
            return numbers, values
        if (line := block.lines[at + done - block.first]).strip():
            block.source.records += 1
            block.reject(at + done, reason(failure, line))
        at += done + 1


def objects(lines: Sequence[bytes]) -> list[dict[str, Any]]:
    """Those of the lines that are JSON objects."""
    found = []
    for line in lines:
        try:
            found.append(msgspec.json.decode(line, type=dict[str, Any]))
        except UNREADABLE:
            continue
    return found
