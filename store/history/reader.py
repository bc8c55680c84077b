"""Questions to the history. They need no daemon, and each has its own connection, so threads may share a History."""

import heapq
import math
import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice, pairwise
from pathlib import Path
from typing import Literal

import msgspec

from ...errors import EarmarkError
from .coverage import Coverage, Span, overlap_s, share_out
from .database import HOUR_S, history_file, horizon, is_damage, is_stopped, last_run, open_existing

Kind = Literal["event", "scene", "outage"]

_ROWS = "SELECT time, id, series, duration_s, confidence FROM occurrences"
_NO_TIME_S = 1e-3  # what rounding leaves of a duration that was taken out again


class Series(msgspec.Struct, frozen=True):
    kind: Kind
    name: str  # an outage's is its cause, as in `words`
    input: str | None = None


class Occurrence(msgspec.Struct, frozen=True, kw_only=True):
    id: str  # an event's is that of its messages
    kind: Kind
    name: str
    input: str | None = None  # None with `input:`, and for an outage of the whole daemon
    time: float  # its start, as a Unix time
    duration_s: float | None = None  # None while it lasts
    confidence: float | None = None

    def span(self, now: float) -> Span:
        return self.time, now if self.duration_s is None else self.time + self.duration_s


class Total(msgspec.Struct):
    count: int = 0  # of those that began in the period
    duration_s: float = 0.0  # within the period, whenever they began


class PastRun(msgspec.Struct, frozen=True):
    """One run of the daemon, for subscribers that missed its end."""

    run: str
    began: float
    last_seq: int  # of its last stored event message
    stopped: bool  # if not, it was killed, and its last message may be missing
    messages: list[bytes]  # the event messages that are still kept, as JSON


class Filter(msgspec.Struct, frozen=True, kw_only=True):
    """An empty field admits everything. Names match ignoring case."""

    kinds: Collection[Kind] = ()
    names: Collection[str] = ()
    input: str | None = None

    def admits(self, series: Series) -> bool:
        input_name = series.input or (self.input if series.kind == "outage" else None)  # the daemon's is every input's
        return (
            (not self.kinds or series.kind in self.kinds)
            and (not self.names or series.name.casefold() in (name.casefold() for name in self.names))
            and (not self.input or (input_name or "").casefold() == self.input.casefold())
        )


EVERYTHING = Filter()


class History:
    """A missing file is an empty history. One that cannot be read raises EarmarkError.

    Only the caller can tell whether the daemon `is_running`. If not, and it never stopped, it was killed.
    """

    def __init__(self, config_path: Path) -> None:
        self.path = history_file(config_path)

    def occurrences(
        self,
        since: float = -math.inf,
        until: float = math.inf,
        only: Filter = EVERYTHING,
        *,
        limit: int = 100,
        after: Occurrence | None = None,
        oldest_first: bool = False,
    ) -> list[Occurrence]:
        """Those that began in [since, until), newest first. For the next page, give this one's last as `after`."""
        low, high = (since, ""), (until, "")
        if after and oldest_first:
            low = after.time, after.id
        elif after:
            high = after.time, after.id
        order = "ASC" if oldest_first else "DESC"
        where = f"(time, id) > (?, ?) AND (time, id) < (?, ?) ORDER BY time {order}, id {order} LIMIT ?"
        with self._transaction() as database:
            series = _series(database, only)
            if only == EVERYTHING:
                return _occurrences(database.execute(f"{_ROWS} WHERE {where}", (*low, *high, limit)).fetchall(), series)
            # A merge of the series' own indexes, since one scan by time would be slow to find a rare name.
            each = [database.execute(f"{_ROWS} WHERE series = ? AND {where}", (n, *low, *high, limit)) for n in series]
            return _occurrences(list(islice(heapq.merge(*each, reverse=not oldest_first), limit)), series)

    def find(self, occurrence_id: str) -> Occurrence | None:
        with self._transaction() as database:
            rows = database.execute(f"{_ROWS} WHERE id = ?", [occurrence_id]).fetchall()
            return next(iter(_occurrences(rows, _series(database))), None)

    def series(self) -> set[Series]:
        with self._transaction() as database:
            return set(_series(database).values())

    def totals(
        self, edges: Sequence[float], only: Filter = EVERYTHING, without: Collection[str] = (), is_running: bool = True
    ) -> list[dict[Series, Total]]:
        """For each period between two of these rising times. `without` are the ids of events that do not count."""
        periods: list[dict[Series, Total]] = [defaultdict(Total) for _ in edges[1:]]
        with self._transaction() as database:
            series, now, kill = _series(database, only), time.time(), _unnoticed_kill(database, is_running)
            rows = [row for id_ in without for row in database.execute(f"{_ROWS} WHERE id = ?", [id_])]
            left_out = _occurrences(rows, series)
            heard_until = kill.time if kill else now
            # (series, start, end) of the time that is still to be shared out among the periods
            spans = _spans_across(database, edges[0])
            for start, _, n, *_ in database.execute(f"{_ROWS} INDEXED BY unfinished WHERE duration_s IS NULL"):
                if n in series:
                    spans.append((n, start, now if series[n].kind == "outage" else heard_until))
            if kill and only.admits(killed := Series("outage", "killed")):
                series[0] = killed  # stored ids count from 1
                spans.append((0, kill.time, now))
            for period, (start, stop) in zip(periods, pairwise(edges), strict=True):
                for n, first, last in spans:
                    if n in series:
                        period[series[n]].duration_s += overlap_s((first, last), (start, stop))
                for n, count, duration_s, last_end in _sums(database, start, stop):
                    if n in series:
                        total = period[series[n]]
                        total.count += count
                        total.duration_s += duration_s - max(0, last_end - stop)  # only a series' last can run over
                        spans.append((n, stop, last_end))
                spans = [span for span in spans if span[2] > stop]
                for one in left_out:
                    total = period[Series(one.kind, one.name, one.input)]
                    total.count -= start <= one.time < stop
                    total.duration_s -= overlap_s(one.span(heard_until), (start, stop))
        return [
            {key: total for key, total in period.items() if total.count or total.duration_s > _NO_TIME_S}
            for period in periods
        ]

    def outages(
        self, since: float, until: float, input_name: str | None = None, is_running: bool = True
    ) -> list[Occurrence]:
        """Those that overlap the period, oldest first."""
        where = "series = ? AND time < ? AND (duration_s IS NULL OR time + duration_s > ?)"
        with self._transaction() as database:
            series = _series(database, Filter(kinds=["outage"], input=input_name))
            rows = [row for n in series for row in database.execute(f"{_ROWS} WHERE {where}", (n, until, since))]
            kill = _unnoticed_kill(database, is_running)
        return _occurrences(sorted(rows), series) + ([kill] if kill and kill.time < until else [])

    def coverage(
        self, edges: Sequence[float], input_name: str | None = None, is_running: bool = True
    ) -> list[Coverage]:
        """For each period between two of these rising times, on one input or on all together."""
        now, outages = time.time(), self.outages(edges[0], edges[-1], input_name, is_running)
        return share_out(edges, [(one.name, one.span(now)) for one in outages], self.recorded_since(), now)

    def recorded_since(self) -> float:
        """Of earlier times it cannot say whether they were quiet. Infinite if nothing is recorded."""
        with self._transaction() as database:
            firsts = database.execute("SELECT min(began) FROM runs UNION ALL SELECT min(time) FROM occurrences")
            return max(horizon(database), min((first for (first,) in firsts if first is not None), default=math.inf))

    def past_runs(self) -> list[PastRun]:
        """Oldest first."""
        with self._transaction() as database:
            messages = defaultdict(list)
            for run, message in database.execute("SELECT run, json FROM messages ORDER BY number"):
                messages[run].append(message)
            runs = database.execute("SELECT run, began, last_seq, stopped FROM runs ORDER BY number")
            return [PastRun(run, began, seq, bool(stopped), messages[run]) for run, began, seq, stopped in runs]

    def rename(self, old: str, new: str) -> None:
        with self._transaction("IMMEDIATE") as database, database:
            database.execute("UPDATE series SET name = ? WHERE name = ? AND kind != 'outage'", (new, old))

    @contextmanager
    def _transaction(self, lock: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        try:
            with closing(open_existing(self.path)) as database:
                database.execute(f"BEGIN {lock}")  # one snapshot for all of a question's statements
                yield database
        except (sqlite3.Error, OSError) as error:
            if is_damage(error):
                remedy = "Restart the daemon, which sets it aside and begins a new one."
                raise EarmarkError(f"The history {self.path} is damaged. {remedy}") from None
            may_use = all(os.access(path, os.R_OK | os.W_OK) for path in (self.path, self.path.parent))
            remedy = "Check that the card has room." if may_use else "Check that you are in the group that owns it."
            raise EarmarkError(f"Cannot use the history {self.path}: {error}. {remedy}") from None


def _series(database: sqlite3.Connection, only: Filter = EVERYTHING) -> dict[int, Series]:
    found = {n: Series(*fields) for n, *fields in database.execute("SELECT id, kind, name, input FROM series")}
    return {n: series for n, series in found.items() if only.admits(series)}


def _occurrences(rows: list[tuple], series: dict[int, Series]) -> list[Occurrence]:
    return [
        Occurrence(
            id=id_, kind=one.kind, name=one.name, input=one.input, time=start, duration_s=s, confidence=confidence
        )
        for start, id_, n, s, confidence in rows
        if (one := series.get(n))
    ]


def _unnoticed_kill(database: sqlite3.Connection, is_running: bool) -> Occurrence | None:
    """The outage that the next start will write, if the daemon was killed."""
    if is_running or not (last := last_run(database)) or last[2] or is_stopped(database):
        return None
    return Occurrence(id=f"{last[0]}-killed", kind="outage", name="killed", time=last[1])


def _spans_across(database: sqlite3.Connection, moment: float) -> list[tuple[int, float, float]]:
    """Series, start and end of what lasted across this moment, and has ended."""
    return database.execute(
        f"""SELECT o.series, time, time + o.duration_s FROM hours h CROSS JOIN occurrences o
            WHERE hour < :moment AND last_end > :moment AND o.series = h.series
            AND time >= hour AND time < min(hour + {HOUR_S}, :moment) AND time + o.duration_s > :moment""",
        {"moment": moment},
    ).fetchall()


def _sums(database: sqlite3.Connection, start: float, stop: float) -> list[tuple[int, int, float, float]]:
    """Series, count, duration and latest end of what began in the period: its whole hours, and the rows around them."""
    first = min(stop, math.ceil(start / HOUR_S) * HOUR_S)
    last = max(first, math.floor(stop / HOUR_S) * HOUR_S)
    rows = "SELECT series, 1, ifnull(duration_s, 0), time + ifnull(duration_s, 0) FROM occurrences"
    return database.execute(
        f"""SELECT series, sum(count), sum(duration_s), max(last_end) FROM (
                SELECT series, count, duration_s, last_end FROM hours WHERE hour >= :first AND hour < :last
                UNION ALL {rows} WHERE time >= :start AND time < :first
                UNION ALL {rows} WHERE time >= :last AND time < :stop
            ) GROUP BY series""",
        {"start": start, "first": first, "last": last, "stop": stop},
    ).fetchall()
