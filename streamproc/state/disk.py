"""A partition's tables in RocksDB. They are a local copy: the changelog can always rebuild them."""

import fcntl
import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from rocksdict import DBCompressionType, Options, Rdict, WriteBatch, WriteOptions

from streamproc.state.store import Changes

BOOKMARK = b"\x00bookmark"
FIRST_ROW = b"\x01"
MEMTABLE_BYTES = 32 * 2**20


class Damaged(Exception):
    """RocksDB can't read its files."""


class Disk:
    """Rows, and a bookmark that says how much of the changelog they hold. Both change in one write."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unlogged = WriteOptions()
        # A crash rolls back whole writes, and the changelog has them.
        self._unlogged.disable_wal = True  # type: ignore[assignment, method-assign]

    def open(self) -> bytes | None:
        """Returns the bookmark."""
        options = Options(raw_mode=True)
        options.create_if_missing(True)
        options.set_write_buffer_size(MEMTABLE_BYTES)
        options.set_compression_type(DBCompressionType.lz4())
        options.set_keep_log_file_num(2)
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            self._db = Rdict(str(self._folder), options)
            return self._db.get(BOOKMARK)
        except Exception as error:  # rocksdict raises nothing narrower
            raise Damaged(f"{self._folder}: {error}") from None

    def rows(self, prefix: bytes = b"", start: bytes = FIRST_ROW) -> Iterator[tuple[bytes, bytes]]:
        cursor = self._db.iter()
        cursor.seek(max(prefix, start))
        while cursor.valid() and (key := cursor.key()).startswith(prefix):
            yield key, cursor.value()
            cursor.next()
        try:
            cursor.status()
        except Exception as error:
            raise Damaged(f"{self._folder}: {error}") from None

    def write(self, changes: Changes, bookmark: bytes) -> None:
        batch = WriteBatch(raw_mode=True)
        for key, value in changes.items():
            if value is None:
                batch.delete(key)
            else:
                batch.put(key, value)
        batch.put(BOOKMARK, bookmark)
        self._db.write(batch, self._unlogged)

    def size(self) -> int:
        parts = "rocksdb.live-sst-files-size", "rocksdb.cur-size-all-mem-tables"
        return sum(self._db.property_int_value(part) or 0 for part in parts)

    def compact(self) -> None:
        """Rewrite the files, so that no deleted row stays in them."""
        self._db.compact_range(None, None)

    def close(self) -> None:
        if hasattr(self, "_db"):
            del self._db  # flushes and unlocks, and unlike `close()` doesn't raise on a failed disk

    def wipe(self) -> None:
        self.close()
        shutil.rmtree(self._folder, ignore_errors=True)


def claim_folder(parent: Path) -> Path:
    """The first worker folder that no running process holds. This process holds it until it ends."""
    for number in count():
        folder = parent / f"worker-{number}"
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / "lock").open("w")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
        else:
            _held.append(lock)
            break
    return folder


_held: list[object] = []
