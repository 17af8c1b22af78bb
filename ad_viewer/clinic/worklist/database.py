"""The worklist's SQLite file: private, versioned, and made only when there is something to keep."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from ad_viewer.runtime.files import atomic_path

FORMAT = 1
_APPLICATION = 0x41445677  # "ADVw"
_PATIENCE_SECONDS = 10  # with another window that is writing
_SCHEMA = """
CREATE TABLE visits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    patient_key TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'unread' CHECK (state IN ('unread', 'draft', 'done')),
    date TEXT,
    probability REAL,
    percentile INTEGER,
    analysed INTEGER NOT NULL DEFAULT 0,
    words TEXT NOT NULL,  -- what the filter searches
    origin TEXT NOT NULL,  -- the patient's key before the user joined any
    header TEXT NOT NULL,
    content TEXT,  -- NULL until the scan is first opened
    stamp TEXT NOT NULL,
    source BLOB NOT NULL,
    patient TEXT NOT NULL,  -- JSON, as are the next two and every `value`
    study TEXT NOT NULL,
    typed TEXT NOT NULL DEFAULT '{}'
);
CREATE UNIQUE INDEX by_content ON visits (header, content);
CREATE INDEX by_source ON visits (source, header);
CREATE INDEX by_patient ON visits (patient_key);
CREATE INDEX by_origin ON visits (origin);
CREATE TABLE results (
    visit INTEGER PRIMARY KEY REFERENCES visits ON DELETE CASCADE,
    value TEXT NOT NULL
);
CREATE TABLE findings (
    visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    name TEXT NOT NULL,  -- 'impression', 'measurements' or a scale's key
    value TEXT NOT NULL,
    PRIMARY KEY (visit, name)
);
CREATE TABLE key_images (
    id INTEGER PRIMARY KEY,
    visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    value TEXT NOT NULL,
    png BLOB NOT NULL
);
CREATE INDEX by_visit ON key_images (visit);
CREATE TABLE changes (revision INTEGER PRIMARY KEY AUTOINCREMENT, visit INTEGER NOT NULL UNIQUE);
CREATE TRIGGER added AFTER INSERT ON visits BEGIN REPLACE INTO changes VALUES (NULL, new.id); END;
CREATE TRIGGER altered AFTER UPDATE ON visits BEGIN REPLACE INTO changes VALUES (NULL, new.id); END;
CREATE TRIGGER removed AFTER DELETE ON visits BEGIN REPLACE INTO changes VALUES (NULL, old.id); END;
"""


class WorklistError(Exception):
    """The store cannot be read or written. The message says why, and names no patient."""


def default_path() -> Path:
    return user_data_path("ad-viewer", appauthor=False) / "worklist" / "worklist.sqlite"


class Database:
    """One connection, which any thread may use. Every failure is a WorklistError."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._link: sqlite3.Connection | None = None
        self._lock = threading.RLock()
        self._damaged = False

    def read(self, query: str, *values: Any) -> list[sqlite3.Row]:
        """No rows while there is no store."""
        with self._guarded():
            link = self._connect(create=False)
            return link.execute(query, values).fetchall() if link else []

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, committed when the outermost block ends."""
        with self._guarded():
            link = self._connect(create=True)
            assert link
            if link.in_transaction:
                yield link
                return
            with link:
                link.execute("BEGIN IMMEDIATE")
                yield link

    def scrub(self) -> None:
        """Leave no byte of what was deleted. `secure_delete` alone misses the copies that stay
        behind when rows move between pages, and those in the log."""
        with self._guarded():
            if link := self._connect(create=False):
                link.execute("VACUUM")
                if link.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    raise WorklistError(
                        "Another program is reading the worklist, so traces of what was removed "
                        "stay in its log until that program and AD Viewer have been closed."
                    )

    def close(self) -> None:
        with self._lock:
            if self._link:
                self._link.close()
                self._link = None

    @property
    def _exists(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > 0

    @property
    def _logs(self) -> list[Path]:
        return [Path(f"{self.path}-{ending}") for ending in ("wal", "shm")]

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        damaged = (
            f"The worklist {self.path} is damaged, and was left as it is. Close AD Viewer, then "
            "restore its folder from a backup, or move the folder away to start a new list."
        )
        with self._lock:
            if self._damaged:
                raise WorklistError(damaged)
            try:
                yield
            except sqlite3.Error as error:
                code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    self._damaged = True
                    raise WorklistError(damaged) from error
                raise WorklistError(f"The worklist {self.path} cannot be used: {error}.") from error
            except OSError as error:
                cause = error.strerror
                raise WorklistError(f"The worklist {self.path} cannot be used: {cause}.") from error

    def _connect(self, create: bool) -> sqlite3.Connection | None:
        if self._link is None and (create or self._exists):
            if not self._exists:
                self._create()
            link = sqlite3.connect(
                self.path, _PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._check(link)
                for file in (self.path, *self._logs):  # a restored backup may be open to all
                    if file.exists() and file.stat().st_mode & 0o077:
                        file.chmod(0o600)
            except BaseException:
                link.close()
                raise
            # In a write-ahead log, NORMAL outlives a killed process without waiting for the disk.
            link.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON"
            )
            link.row_factory = sqlite3.Row
            self._link = link
        return self._link

    def _check(self, link: sqlite3.Connection) -> None:
        application, version = (
            link.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version")
        )
        if application != _APPLICATION:
            raise WorklistError(f"{self.path} is not a worklist, and was left as it is.")
        if version > FORMAT:
            raise WorklistError(
                f"A newer AD Viewer wrote the worklist {self.path} (format {version}; this one "
                f"reads {FORMAT}). It was left as it is."
            )

    def _create(self) -> None:
        """It appears whole, and once, however many windows start together."""
        from filelock import FileLock

        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(self.path.with_name(f".{self.path.name}.lock"), mode=0o600):
            if self._exists:
                return
            for log in self._logs:  # left by a store that was moved away, they would spoil this one
                log.unlink(missing_ok=True)
            with atomic_path(self.path) as scratch:
                scratch.touch(0o600)  # SQLite gives its log the same mode
                with closing(sqlite3.connect(scratch)) as link:
                    link.executescript(
                        f"PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {FORMAT};"
                        f"BEGIN; {_SCHEMA} COMMIT; PRAGMA journal_mode = WAL"
                    )
