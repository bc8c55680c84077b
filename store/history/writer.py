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
from . import changes, clips, database
from .clips import Clips
from .database import DAY_S, HOUR_S
from .reader import Occurrence
from .retention import RetentionClock, prune_rows

RETRY_S = 10.0
_MAX_WAITING, _MAX_WAITING_CLIPS = 10_000, 20
_CLOSE_S = 3.0
_CHECK_WAIT_S = 0.5  # a larger file is written to while its check goes on

log = logging.getLogger(__name__)

_Change = Callable[[sqlite3.Connection], object]


class HistoryWriter:
    """One run's changes. No method but `close` waits, and none raises: `problem` says why writing fails."""

    def __init__(self, config_path: Path, run: str, days: float, keeps_clips: bool) -> None:
        self.problem: str | None = None
        self._path, self._clips, self._run = database.history_file(config_path), Clips(config_path), run
        self._days, self._keeps_clips = days, keeps_clips
        self._clock, self._prune_due = RetentionClock(), 0.0
        self._outages: dict[str, Occurrence] = {}  # that have not ended, by id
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

    def end_last_run(self) -> None:
        """Call it first. The time from then until `begin_hearing` is an outage."""
        self._post(partial(changes.end_last_run, self._run, time.time(), time.time() - time.monotonic()))

    def begin_hearing(self) -> None:
        self._post(partial(changes.begin_hearing, self._run, time.time()))

    def follow_clock(self, outage_id: str, latest: float) -> None:
        self._post(partial(changes.follow_clock, outage_id, self._run, latest, time.time()))

    def begin(self, occurrence: Occurrence) -> None:
        self._post(partial(changes.insert, occurrence))
        if occurrence.kind == "outage" and occurrence.duration_s is None:
            self._outages[occurrence.id] = occurrence

    def end(self, occurrence_id: str, duration_s: float, confidence: float | None = None) -> None:
        if outage := self._outages.pop(occurrence_id, None):
            self._post(partial(changes.insert, outage))  # again, in case the file is new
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
        connection = self._connect()
        with connection:
            connection.execute(
                """INSERT INTO runs (run, began, written) VALUES (:run, :now, :now)
                   ON CONFLICT (run) DO UPDATE SET written = :now""",
                {"run": self._run, "now": time.time()},
            )
            for change in self._unwritten:
                change(connection)
        self._unwritten.clear()
        if self._closing or time.monotonic() >= self._prune_due:  # only with a write, so an idle hour writes nothing
            self._prune_due = time.monotonic() + HOUR_S
            self._prune_clips()
            prune_rows(connection, self._clock, self._days)
        if self._new_clips:
            for _ in range(len(self._new_clips)):  # those that come meanwhile wait, so that rows are not held up
                self._clips.save(*self._new_clips.popleft())
            self._prune_clips()

    def _connect(self) -> sqlite3.Connection:
        if not self._path.exists():  # the user may delete it at any time
            self._disconnect()
        if not self._database:
            self._database = database.open_for_writing(self._path)
            self._clock.load(self._database)
            if not database.last_run(self._database):  # a new file must not show the outages under way as quiet
                self._unwritten.extend(partial(changes.insert, outage) for outage in list(self._outages.values()))
        return self._database

    def _prune_clips(self) -> None:
        self._clips.prune(self._clock.now() - min(self._days, clips.MAX_DAYS) * DAY_S)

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
