"""Deleting what is older than `keep.days`, by a clock that a wrong date cannot hurry."""

import sqlite3
import time

from .database import DAY_S, HOUR_S

MAX_MESSAGES = 1000  # kept for subscribers
MAX_RUNS = 100


class RetentionClock:
    """Unix time, except that a jump ahead is believed only after a day of running, counted across restarts."""

    def __init__(self) -> None:
        self._time, self._at = time.time(), time.monotonic()
        self.doubted_s = 0.0

    def load(self, connection: sqlite3.Connection) -> None:
        """Go on from the last pruning. Release 0.2.0 noted none, so its last write stands in."""
        stored = connection.execute(
            """SELECT clock, doubted_s FROM pruning
               UNION ALL SELECT written, 0 FROM runs WHERE number = (SELECT max(number) FROM runs)"""
        ).fetchall()
        if stored:
            (self._time, self.doubted_s), self._at = stored[0], time.monotonic()

    def now(self) -> float:
        elapsed_s, self._at = time.monotonic() - self._at, time.monotonic()
        self._time += elapsed_s
        self.doubted_s += elapsed_s
        if time.time() < self._time + HOUR_S or self.doubted_s > DAY_S:
            self._time, self.doubted_s = time.time(), 0.0
        return self._time


def prune_rows(connection: sqlite3.Connection, clock: RetentionClock, days: float) -> None:
    now = clock.now()
    values = {"now": now, "doubted_s": clock.doubted_s, "before": (now - days * DAY_S) // HOUR_S * HOUR_S}
    with connection:
        for statement in (
            "DELETE FROM occurrences WHERE time < :before AND time + duration_s < :before",
            f"""DELETE FROM hours WHERE hour < :before AND NOT EXISTS (SELECT 1 FROM occurrences
                WHERE series = hours.series AND time >= hour AND time < hour + {HOUR_S})""",
            "DELETE FROM series WHERE NOT EXISTS (SELECT 1 FROM occurrences WHERE series = series.id)",
            "DELETE FROM messages WHERE time < :before",
            f"DELETE FROM messages WHERE number <= (SELECT max(number) FROM messages) - {MAX_MESSAGES}",
            f"DELETE FROM runs WHERE number <= (SELECT max(number) FROM runs) - {MAX_RUNS}",
            """INSERT INTO pruning VALUES (1, :before, :now, :doubted_s) ON CONFLICT (id) DO UPDATE SET
               horizon = min(max(horizon, :before), :now), clock = :now, doubted_s = :doubted_s""",
        ):
            connection.execute(statement, values)
