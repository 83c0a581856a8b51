"""A partition's changelog: one entry for each batch, holding the rows that it changed.

Now and then a sweep copies all rows into the log as well, a slice with each batch. Once it is through,
everything before its start can be deleted. So the log, and the time to restore it, follow the size of
the state and not its history.
"""

import asyncio
from collections.abc import Iterator

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition
from msgspec.structs import replace

from streamproc.errors import Mistake
from streamproc.kafka.topics import Found
from streamproc.state.disk import FIRST_ROW, Disk
from streamproc.state.store import Changes

FORMAT_VERSION = 1
PIECE_BYTES = 256 * 1024
MORE, LAST = b"+", b"."  # whether a record is its entry's last piece
LEAST_SLICE_BYTES = 256 * 1024
SWEEP_AFTER_BYTES = 16 * 2**20
SWEEP_AFTER_MS = 30 * 60_000
STALL_TIMEOUT_S = 90  # an abandoned transaction holds up readers for less than this


class Sweep(msgspec.Struct, frozen=True):
    start: int  # the changelog offset at which it began
    cursor: bytes = FIRST_ROW
    copied_bytes: int = 0


class Head(msgspec.Struct, frozen=True):
    """Where a partition stands after a batch."""

    source_id: str  # of the topic that the stage reads
    source_offset: int
    partitions: tuple[int, ...]  # of the two topics between the stages
    whole_from: int = 0  # the changelog holds all rows from this offset on
    swept_ms: int = 0
    state_bytes: int = 0
    logged_bytes: int = 0  # since the last sweep
    sweep: Sweep | None = None


class Entry(msgspec.Struct, array_like=True):
    head: Head
    changes: Changes


class Bookmark(msgspec.Struct, frozen=True):
    """What RocksDB holds: a changelog up to an offset."""

    format_version: int
    changelog_id: str
    offset: int
    head: Head


class Changelog:
    def __init__(self, topic: Found, partition: int, disk: Disk) -> None:
        self.partition = TopicPartition(topic.name, partition)
        self._topic, self._disk = topic, disk
        self._offset = 0

    async def restore(self, consumer: AIOKafkaConsumer) -> Head | None:
        """Bring the disk up to the log's end. The last owner must have been fenced. `None` if it is new."""
        consumer.assign([self.partition])
        start = (await consumer.beginning_offsets([self.partition]))[self.partition]
        end = (await consumer.end_offsets([self.partition]))[self.partition]
        head = await asyncio.to_thread(self._open_disk, start, end)
        consumer.seek(self.partition, self._offset)
        pieces: list[bytes] = []
        async with asyncio.timeout(STALL_TIMEOUT_S) as stall:
            while await consumer.position(self.partition) < end:
                for record in (await consumer.getmany(timeout_ms=20)).get(self.partition, ()):
                    if entry := self._assemble(pieces, record.value, record.offset):
                        head = entry.head
                        await asyncio.to_thread(self.apply, entry, record.offset + 1)
                        stall.reschedule(asyncio.get_running_loop().time() + STALL_TIMEOUT_S)
        if start > (head.whole_from if head else 0):
            await asyncio.to_thread(self._disk.wipe)
            raise Mistake(f"{self._place(start)}: earlier records were deleted, and the state with them")
        self._offset = end
        return head

    def records(self, head: Head, changes: Changes, now_ms: int) -> tuple[Head, list[bytes]]:
        """A batch's entry, with the next slice of the sweep if one is due."""
        size = sum(map(len, changes)) + sum(map(len, filter(None, changes.values())))
        head = replace(head, logged_bytes=head.logged_bytes + size, swept_ms=head.swept_ms or now_ms)
        grown = head.logged_bytes > max(SWEEP_AFTER_BYTES, 2 * head.state_bytes)
        if head.sweep or grown or now_ms > head.swept_ms + SWEEP_AFTER_MS:
            head, rows = self._sweep(head, max(size, LEAST_SLICE_BYTES), now_ms)
            changes = rows | changes
        return head, list(_split(msgspec.msgpack.encode(Entry(head, changes))))

    def apply(self, entry: Entry, next_offset: int) -> None:
        """Write a committed entry to the disk."""
        bookmark = Bookmark(FORMAT_VERSION, self._topic.id, next_offset, entry.head)
        self._disk.write(entry.changes, msgspec.msgpack.encode(bookmark))
        self._offset = next_offset

    def _open_disk(self, start: int, end: int) -> Head | None:
        """Go on from the local copy if the log continues it, and otherwise start from nothing."""
        if saved := self._disk.open():
            bookmark = msgspec.msgpack.decode(saved, type=Bookmark)
            ours = (bookmark.format_version, bookmark.changelog_id) == (FORMAT_VERSION, self._topic.id)
            if ours and start <= bookmark.offset <= end:
                self._offset = bookmark.offset
                return bookmark.head
            self._disk.wipe()
            self._disk.open()
        self._offset = start
        return None

    def _sweep(self, head: Head, budget_bytes: int, now_ms: int) -> tuple[Head, Changes]:
        sweep = head.sweep or Sweep(self._offset)
        rows: Changes = {}
        copied = sweep.copied_bytes
        for key, value in self._disk.rows(start=sweep.cursor):
            if copied >= sweep.copied_bytes + budget_bytes:
                return replace(head, sweep=Sweep(sweep.start, key, copied)), rows
            rows[key] = value
            copied += len(key) + len(value)
        done = replace(
            head, sweep=None, whole_from=sweep.start, swept_ms=now_ms, state_bytes=copied, logged_bytes=0
        )
        return done, rows

    def _assemble(self, pieces: list[bytes], record: bytes | None, offset: int) -> Entry | None:
        if not record or record[0] != FORMAT_VERSION:
            raise Mistake(f"{self._place(offset)}: this is no changelog record of format {FORMAT_VERSION}")
        pieces.append(record[2:])
        if record[1:2] == MORE:
            return None
        try:
            return msgspec.msgpack.decode(b"".join(pieces), type=Entry)
        except msgspec.DecodeError as error:
            raise Mistake(f"{self._place(offset)}: the record is damaged: {error}") from None
        finally:
            pieces.clear()

    def _place(self, offset: int) -> str:
        return f"{self.partition.topic}, partition {self.partition.partition}, offset {offset}"


def _split(entry: bytes) -> Iterator[bytes]:
    for start in range(0, len(entry), PIECE_BYTES):
        end = start + PIECE_BYTES
        yield bytes([FORMAT_VERSION]) + (MORE if end < len(entry) else LAST) + entry[start:end]
