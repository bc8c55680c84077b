"""The changes to the history that take more than one statement. The writer's thread runs them."""

import sqlite3

from .database import HOUR_S, STOPS, is_stopped, last_run
from .reader import Occurrence

_OUTAGES = "SELECT id FROM series WHERE kind = 'outage'"


def insert(occurrence: Occurrence, connection: sqlite3.Connection) -> None:
    key = occurrence.kind, occurrence.name, occurrence.input
    found = connection.execute("SELECT id FROM series WHERE kind = ? AND name = ? AND input IS ?", key).fetchone()
    series = found[0] if found else connection.execute("INSERT INTO series VALUES (NULL, ?, ?, ?)", key).lastrowid
    connection.execute(
        "INSERT OR IGNORE INTO occurrences VALUES (?, ?, ?, ?, ?)",
        (occurrence.id, series, occurrence.time, occurrence.duration_s, occurrence.confidence),
    )


def end_last_run(run: str, now: float, booted: float, connection: sqlite3.Connection) -> None:
    """End what the run before this one left unfinished, and leave a `stopped` outage open.

    A killed daemon died at an unknown moment after its last write, and before this start or the boot.
    """
    (latest,) = connection.execute("SELECT ifnull(max(time), 0) FROM occurrences WHERE time <= ?", [now]).fetchone()
    _end_open(f"series IN ({STOPS}) AND time < ?", 0, connection, latest)  # dated by a clock that was behind: void
    if not (last := last_run(connection, other_than=run)) or is_stopped(connection):
        return
    name, written, has_stopped = last
    if written < latest:  # the last run's clock was behind
        _end_open("1", written, connection)
        written = latest
    gone = written if has_stopped else booted if written < booted else now
    _end_open(f"series IN ({_OUTAGES})", gone, connection)  # had one ended sooner, that would have been written
    _end_open("1", written, connection)
    if gone > written:
        insert(_outage(f"{name}-killed", "killed", written, gone - written), connection)
    insert(_outage(f"{name}-stopped", "stopped", gone, None), connection)


def begin_hearing(run: str, now: float, connection: sqlite3.Connection) -> None:
    _end_open(f"series IN ({STOPS})", now, connection)
    _cut_outages(now, connection)
    connection.execute("UPDATE runs SET began = ? WHERE run = ?", (now, run))


def follow_clock(outage_id: str, run: str, latest: float, now: float, connection: sqlite3.Connection) -> None:
    """The clock has jumped to `now`. `latest` is the furthest that it came before, in this run.

    A Pi with no battery starts at the time of its last shutdown, so the time that it was off is such a jump.
    """
    if last := last_run(connection, other_than=run):
        latest = max(latest, last[1])
    if now > latest:
        insert(_outage(outage_id, "clock_set", latest, now - latest), connection)
    _cut_outages(now, connection)


def _outage(id_: str, cause: str, time: float, duration_s: float | None) -> Occurrence:
    return Occurrence(id=id_, kind="outage", name=cause, time=time, duration_s=duration_s)


def _end_open(condition: str, moment: float, connection: sqlite3.Connection, *values: float) -> None:
    connection.execute(
        f"""UPDATE occurrences INDEXED BY unfinished SET duration_s = max(0, ? - time)
            WHERE duration_s IS NULL AND {condition}""",
        [moment, *values],
    )


def _cut_outages(now: float, connection: sqlite3.Connection) -> None:
    """One that ends in the future was measured by a clock that was ahead, and would hide what is heard."""
    hours = f"hour <= :now AND last_end > :now AND series IN ({_OUTAGES})"
    for statement in (
        f"""UPDATE occurrences SET duration_s = :now - time
            WHERE series IN (SELECT series FROM hours WHERE {hours}) AND time <= :now AND time + duration_s > :now""",
        f"""UPDATE hours SET (duration_s, last_end) = (
                SELECT total(o.duration_s), max(time + ifnull(o.duration_s, 0)) FROM occurrences o
                WHERE o.series = hours.series AND time >= hour AND time < hour + {HOUR_S}
            ) WHERE {hours}""",
    ):
        connection.execute(statement, {"now": now})
