"""Writing the history from a thread of its own, so that a slow, full or damaged card never delays listening."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...errors import EarmarkError
from . import clips, database
from .clips import Clips
from .database import HOUR_S
from .reader import Occurrence

MAX_MESSAGES = 1000  # kept for subscribers
MAX_RUNS = 100
RETRY_S = 10.0
_MAX_WAITING, _MAX_WAITING_CLIPS = 10_000, 20
_CLOSE_S = 3.0
_CHECK_WAIT_S = 0.5  # a larger file is written to while its check goes on
_DAY_S = 24 * HOUR_S

log = logging.getLogger(__name__)

_Change = Callable[[sqlite3.Connection], object]


class HistoryWriter:
    """One run's changes. No method but `close` waits, and none raises: `problem` says why writing fails."""

    def __init__(self, config_path: Path, run: str, days: float, keeps_clips: bool) -> None:
        self.problem: str | None = None
        self._path, self._clips, self._run = database.history_file(config_path), Clips(config_path), run
        self._days, self._keeps_clips = days, keeps_clips
        self._began = time.time()
        self._clock_offset = self._began - time.monotonic()  # as it was at the last pruning
        self._prune_due = 0.0
        self._database: sqlite3.Connection | None = None
        self._is_damaged = self._closing = False
        self._changes: deque[_Change] = deque(maxlen=_MAX_WAITING)
        self._unwritten: deque[_Change] = deque(maxlen=_MAX_WAITING)  # only the thread uses it
        self._new_clips: deque[tuple[str, str, bytes]] = deque(maxlen=_MAX_WAITING_CLIPS)
        self._wake = threading.Event()
        self._wake.set()
        self._checker = threading.Thread(target=self._check, daemon=True)
        self._thread = threading.Thread(target=self._work, name="history", daemon=True)
        self._thread.start()

    def configure(self, days: float, keeps_clips: bool) -> None:
        """What is no longer to be kept is deleted."""
        if (days, keeps_clips) != (self._days, self._keeps_clips):
            self._days, self._keeps_clips, self._prune_due = days, keeps_clips, 0.0
            self._wake.set()

    def resume(self) -> None:
        """End the outage since the last run, and whatever that left unfinished."""
        self._post(partial(self._resume, time.time()))

    def begin(self, occurrence: Occurrence) -> None:
        self._post(partial(_insert, occurrence))

    def end(self, occurrence_id: str, duration_s: float, confidence: float | None = None) -> None:
        self._execute(
            """UPDATE occurrences SET duration_s = max(?, 0), confidence = ifnull(?, confidence)
               WHERE id = ? AND duration_s IS NULL""",
            (duration_s, confidence, occurrence_id),
        )

    def add_message(self, seq: int, message: bytes) -> None:
        self._execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", (self._run, time.time(), message))
        self._execute("UPDATE runs SET last_seq = ? WHERE run = ?", (seq, self._run))

    def add_clip(self, event_id: str, name: str, wav: bytes) -> None:
        self._new_clips.append((event_id, name, wav))
        self._wake.set()

    def close(self) -> None:
        self._execute("UPDATE runs SET stopped = 1 WHERE run = ?", (self._run,))
        self._closing = True
        self._wake.set()
        self._thread.join(_CLOSE_S)

    def _execute(self, statement: str, values: tuple) -> None:
        self._post(lambda connection: connection.execute(statement, values))

    def _post(self, change: _Change) -> None:
        self._changes.append(change)
        self._wake.set()

    def _check(self) -> None:
        """Damage in pages that are never written would otherwise trouble the readers for ever."""
        if self._days and database.fails_check(self._path):
            self._is_damaged = True
            self._wake.set()

    def _work(self) -> None:
        self._checker.start()
        self._checker.join(_CHECK_WAIT_S)
        closing = False
        while not closing:
            if not self._wake.wait(RETRY_S if self.problem else HOUR_S) and not self.problem:
                with suppress(OSError):  # audio expires even if nothing more is heard
                    self._prune_clips()
                continue
            self._wake.clear()
            closing = self._closing
            while self._changes:
                self._unwritten.append(self._changes.popleft())
            try:
                self._write_despite_damage()
                self.problem = None
            except (sqlite3.Error, OSError, EarmarkError) as error:
                self._disconnect()
                self._report(error)
        self._disconnect()

    def _write_despite_damage(self) -> None:
        if not self._is_damaged:
            try:
                return self._write()
            except sqlite3.DatabaseError as error:
                if not database.is_damage(error):
                    raise
        self._disconnect()
        self._checker.join()  # or its finding could be taken for one about the new file
        log.warning("The history was damaged. It is kept as %s, and a new one begun.", database.set_aside(self._path))
        self._is_damaged = False
        self._write()

    def _write(self) -> None:
        if not (self._days and self._keeps_clips):
            self._new_clips.clear()
            self._clips.delete()
        if not self._days:
            self._unwritten.clear()
            self._disconnect()
            database.delete(self._path)
            return
        if not self._path.exists():  # the user may delete it at any time
            self._disconnect()
        connection = self._database = self._database or database.open_for_writing(self._path)
        with connection:
            connection.execute(
                """INSERT INTO runs (run, began, written) VALUES (?, ?, ?)
                   ON CONFLICT DO UPDATE SET written = excluded.written""",
                (self._run, self._began, time.time()),
            )
            for change in self._unwritten:
                change(connection)
        self._unwritten.clear()
        if time.monotonic() >= self._prune_due:  # only along with a write, so that an idle hour writes nothing
            self._prune(connection)
        while self._new_clips:
            self._clips.save(*self._new_clips.popleft())
            self._prune_clips()

    def _now(self) -> float:
        """A clock that jumps ahead is believed only at the next pruning, so a passing error deletes nothing."""
        return min(time.time(), self._clock_offset + time.monotonic())

    def _prune(self, connection: sqlite3.Connection) -> None:
        before = (self._now() - self._days * _DAY_S) // HOUR_S * HOUR_S
        self._prune_clips()
        self._prune_due, self._clock_offset = time.monotonic() + HOUR_S, time.time() - time.monotonic()
        with connection:
            for statement in (
                "DELETE FROM occurrences WHERE time < :before AND time + duration_s < :before",
                f"""DELETE FROM hours WHERE hour < :before AND NOT EXISTS (SELECT 1 FROM occurrences
                    WHERE series = hours.series AND time >= hour AND time < hour + {HOUR_S})""",
                "DELETE FROM series WHERE NOT EXISTS (SELECT 1 FROM occurrences WHERE series = series.id)",
                "DELETE FROM messages WHERE time < :before",
                f"DELETE FROM messages WHERE number <= (SELECT max(number) FROM messages) - {MAX_MESSAGES}",
                f"DELETE FROM runs WHERE number <= (SELECT max(number) FROM runs) - {MAX_RUNS}",
            ):
                connection.execute(statement, {"before": before})

    def _prune_clips(self) -> None:
        self._clips.prune(self._now() - min(self._days, clips.MAX_DAYS) * _DAY_S)

    def _resume(self, now: float, connection: sqlite3.Connection) -> None:
        last = connection.execute(
            "SELECT run, written, stopped FROM runs WHERE run != ? ORDER BY number DESC", [self._run]
        ).fetchone()
        if not last:
            return
        run, written, stopped = last
        connection.execute(
            """UPDATE occurrences INDEXED BY unfinished SET duration_s = max(0, iif(
                   series IN (SELECT id FROM series WHERE kind = 'outage' AND name = 'stopped'), :now, :written
               ) - time) WHERE duration_s IS NULL""",
            {"now": now, "written": written},
        )
        if not stopped and now > written:  # it died at an unknown moment after its last write
            _insert(
                Occurrence(id=f"{run}-killed", kind="outage", name="killed", time=written, duration_s=now - written),
                connection,
            )

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _report(self, error: Exception) -> None:
        cause = getattr(error, "strerror", None) or error
        problem = (
            str(error)
            if isinstance(error, EarmarkError)
            else f"Cannot write the history {self._path}: {cause}. Make room or give access, or set keep.days to 0."
        )
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem


def _insert(occurrence: Occurrence, connection: sqlite3.Connection) -> None:
    key = occurrence.kind, occurrence.name, occurrence.input
    found = connection.execute("SELECT id FROM series WHERE kind = ? AND name = ? AND input IS ?", key).fetchone()
    series = found[0] if found else connection.execute("INSERT INTO series VALUES (NULL, ?, ?, ?)", key).lastrowid
    connection.execute(
        "INSERT OR IGNORE INTO occurrences VALUES (?, ?, ?, ?, ?)",
        (occurrence.id, series, occurrence.time, occurrence.duration_s, occurrence.confidence),
    )
