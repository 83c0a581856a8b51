"""What the feed keeps across restarts: its cursor, and the subjects of recent reposts and follows."""

import sqlite3
from pathlib import Path
from typing import NamedTuple

from streamproc.errors import Mistake

SUBJECTS_KEPT_US = 7 * 86_400 * 10**6
SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS cursor (id INTEGER PRIMARY KEY, url TEXT, seq INTEGER, time_us INTEGER);
CREATE TABLE IF NOT EXISTS subjects (uri TEXT PRIMARY KEY, subject TEXT, time_us INTEGER) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_age ON subjects (time_us);
"""


class Cursor(NamedTuple):
    url: str
    seq: int  # exact, but only on the v2 server that gave it
    time_us: int  # understood by any server


class Journal:
    """Nothing is kept until `save`."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._db = sqlite3.connect(path, timeout=0)
            self._db.executescript(SCHEMA)
        except sqlite3.Error as error:
            hint = ". Is another `streamproc bluesky` running?" if "locked" in str(error) else ""
            raise Mistake(f"{path}: {error}{hint}") from None
        saved = self._db.execute("SELECT url, seq, time_us FROM cursor").fetchone()
        self.cursor: Cursor | None = saved and Cursor(*saved)
        self._new: dict[str, str] = {}

    def get(self, uri: str) -> str | None:
        row = self._db.execute("SELECT subject FROM subjects WHERE uri = ?", [uri]).fetchone()
        return self._new.get(uri, row[0] if row else None)

    def __setitem__(self, uri: str, subject: str) -> None:
        self._new[uri] = subject

    def save(self, cursor: Cursor, forgotten: list[str]) -> None:
        with self._db as db:
            db.execute("REPLACE INTO cursor VALUES (0, ?, ?, ?)", cursor)
            rows = ((uri, subject, cursor.time_us) for uri, subject in self._new.items())
            db.executemany("REPLACE INTO subjects VALUES (?, ?, ?)", rows)
            db.execute("DELETE FROM subjects WHERE time_us < ?", [cursor.time_us - SUBJECTS_KEPT_US])
            records = ((f"at://{user}/", f"at://{user}/~") for user in forgotten)
            db.executemany("DELETE FROM subjects WHERE uri BETWEEN ? AND ?", records)
        self.cursor, self._new = cursor, {}

    def close(self) -> None:
        self._db.close()
