"""The history's file and its format. Times are Unix times."""

import os
import re
import shutil
import sqlite3
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from ...errors import EarmarkError
from ..atomic import write_atomically
from ..paths import own_file

FORMAT_VERSION = 1
HOUR_S, DAY_S = 3600, 86400
STOPS = "SELECT id FROM series WHERE kind = 'outage' AND name = 'stopped'"
_INDEX_BYTES = 2**15  # of a write-ahead log's index file
LOCK_WAIT_S = 5.0

# `hours` sums `occurrences`, so that a question about months reads thousands of rows and not millions.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE series (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, input TEXT);
CREATE TABLE occurrences (
    id TEXT NOT NULL UNIQUE, series INTEGER NOT NULL, time REAL NOT NULL, duration_s REAL, confidence REAL
);
CREATE INDEX by_time ON occurrences (time, id);
CREATE INDEX by_series ON occurrences (series, time, id);
CREATE INDEX unfinished ON occurrences (time) WHERE duration_s IS NULL;
CREATE TABLE hours (
    hour INTEGER, series INTEGER, count INTEGER, duration_s REAL, last_end REAL, PRIMARY KEY (hour, series)
) WITHOUT ROWID;
CREATE TRIGGER count_start AFTER INSERT ON occurrences BEGIN
    INSERT INTO hours VALUES (
        CAST(new.time / {HOUR_S} AS INTEGER) * {HOUR_S}, new.series, 1,
        ifnull(new.duration_s, 0), new.time + ifnull(new.duration_s, 0)
    ) ON CONFLICT (hour, series) DO UPDATE SET
        count = count + 1, duration_s = duration_s + excluded.duration_s, last_end = max(last_end, excluded.last_end);
END;
CREATE TRIGGER count_end AFTER UPDATE OF duration_s ON occurrences BEGIN
    UPDATE hours SET duration_s = duration_s + new.duration_s, last_end = max(last_end, new.time + new.duration_s)
    WHERE hour = CAST(new.time / {HOUR_S} AS INTEGER) * {HOUR_S} AND series = new.series;
END;
CREATE TABLE runs (
    number INTEGER PRIMARY KEY, run TEXT NOT NULL UNIQUE, began REAL NOT NULL, written REAL NOT NULL,
    last_seq INTEGER NOT NULL DEFAULT 0, stopped INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE messages (number INTEGER PRIMARY KEY, run TEXT NOT NULL, time REAL NOT NULL, json BLOB NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
# Added without a new format version, so that release 0.2.0 can still open the file. Rows before `horizon` are deleted.
_PRUNING = "CREATE TABLE IF NOT EXISTS pruning (id INTEGER PRIMARY KEY, horizon REAL, clock REAL, doubted_s REAL)"


def history_file(config_path: Path) -> Path:
    return own_file(config_path, "history", ".db")


def open_existing(path: Path) -> sqlite3.Connection:
    """If nothing was stored yet, an empty history in memory."""
    if path.exists():
        with ExitStack() as undo:
            uri = f"{path.as_uri()}?{'mode=rw' if _can_lock(path) else 'immutable=1'}"
            database = undo.enter_context(closing(sqlite3.connect(uri, timeout=LOCK_WAIT_S, uri=True)))
            if _version(database, path):
                undo.pop_all()
                return database
    database = sqlite3.connect(":memory:")
    database.executescript(_SCHEMA)
    return database


def open_for_writing(path: Path) -> sqlite3.Connection:
    if not path.exists():
        write_atomically(path, b"", overwrite=False)  # with the recordings' mode, which SQLite's other files copy
    with ExitStack() as undo:
        database = undo.enter_context(closing(sqlite3.connect(path, timeout=LOCK_WAIT_S)))
        is_new = not _version(database, path)
        # With a write-ahead log no reader delays the writer. FULL syncs each commit, against a power cut.
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;")
        if is_new:
            database.executescript(_SCHEMA)
        database.execute(_PRUNING)
        undo.pop_all()
    return database


def last_run(database: sqlite3.Connection, other_than: str = "") -> tuple[str, float, bool] | None:
    """Its name, the time of its last write, and whether it stopped in order."""
    statement = "SELECT run, written, stopped FROM runs WHERE run != ? ORDER BY number DESC LIMIT 1"
    return database.execute(statement, [other_than]).fetchone()


def is_stopped(database: sqlite3.Connection) -> bool:
    """Whether a `stopped` outage is open."""
    statement = (
        f"SELECT count(*) FROM occurrences INDEXED BY unfinished WHERE duration_s IS NULL AND series IN ({STOPS})"
    )
    return database.execute(statement).fetchone() != (0,)


def horizon(database: sqlite3.Connection) -> float:
    """What ended before this time has been deleted."""
    has_table = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'pruning'").fetchone()
    return database.execute("SELECT total(horizon) FROM pruning").fetchone()[0] if has_table else 0.0


def fails_check(path: Path) -> bool:
    """Reads the whole file. One that cannot be read for another reason does not fail."""
    try:
        with closing(open_existing(path)) as database:
            return database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",)
    except (sqlite3.Error, OSError, EarmarkError) as error:
        return is_damage(error)


def is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(path: Path) -> Path:
    """Returns the file's new name."""
    aside = path.with_name(f"{path.stem}-damaged-{time.time_ns() // 1_000_000}.db")
    for suffix in ("-shm", "-wal", ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside


def delete(path: Path) -> None:
    """With the damaged files that were set aside."""
    own = re.compile(rf"{re.escape(path.stem)}(-damaged-\d+)?\.db(-wal|-shm)?")
    for file in sorted(path.parent.iterdir()):
        if own.fullmatch(file.name):
            file.unlink()


def _can_lock(path: Path) -> bool:
    """A write-ahead log needs an index file, which a read-only or full card cannot take."""
    with suppress(FileNotFoundError):
        if Path(f"{path}-shm").stat().st_size >= _INDEX_BYTES:
            return True
    return os.access(path.parent, os.W_OK) and shutil.disk_usage(path.parent).free > _INDEX_BYTES


def _version(database: sqlite3.Connection, path: Path) -> int:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise EarmarkError(f"The history {path} is from a later release of earmark. Upgrade, or move the file away.")
    return version
