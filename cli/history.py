import csv
import math
import re
import sys
import time
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any

import click
import msgspec

from ..clients.control import Control
from ..errors import ConfigError
from ..store.config.settings import find_config, load_config
from ..store.config.values import find_name
from ..store.history.reader import Filter, History, Kind, Occurrence, Series
from ..store.history.words import describe_duration, describe_outage, parse_duration
from ..store.sounds.marks import verdicts_of
from .options import config_option, json_option
from .text import warn

_LISTED = 50
_PAGE = 2000
_NOT_TEXT = re.compile(r"true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ -]?\d+", re.IGNORECASE)
_OCCURRENCE_COLUMNS = ("time", "kind", "name", "input", "duration_s", "confidence", "id", "mark")
_DAY_COLUMNS: tuple[str, ...] = ("day", "kind", "name", "input", "count", "duration_s")


def _moment(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    word = text.strip().lower().removesuffix(" ago")
    if word in ("today", "yesterday"):
        return _midnight(date.today() - timedelta(days=word == "yesterday"))
    if (ago_s := parse_duration(word)) is not None:
        return time.time() - ago_s
    if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", word):
        text = f"{date.today()} {'0' * (word[1] == ':')}{word}"
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        examples = "today, yesterday, 2h, 7d, 18:30, 2026-05-01 or '2026-05-01 18:30'"
        raise click.BadParameter(f"{text!r} is not a time. Write it like {examples}.") from None


@click.command()
@config_option
@click.option("--since", metavar="WHEN", callback=_moment, help="today, yesterday, 30m, 2h, 7d, 18:30 or 2026-05-01.")
@click.option("--until", metavar="WHEN", callback=_moment, help="Only what began before this.")
@click.option("--name", "names", metavar="NAME", multiple=True, help="Only this event or scene. May be repeated.")
@click.option("--input", "input_name", metavar="NAME", help="Only this one of the config's `inputs`.")
@click.option(
    "--kind", "kinds", multiple=True, type=click.Choice(["event", "scene", "outage"]), help="May be repeated."
)
@click.option(
    "--by-day", is_flag=True, help="Count each class, and add up its time, for each day, without what is marked wrong."
)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@json_option
def command(
    config_path: Path | None,
    since: float | None,
    until: float | None,
    names: tuple[str, ...],
    input_name: str | None,
    kinds: tuple[Kind, ...],
    by_day: bool,
    as_csv: bool,
    as_json: bool,
) -> None:
    """Show past events and scenes, and the times when nothing could be heard. It needs no running daemon.

    With no --since it lists the last 50. JSON and CSV hold all, and outages only with --kind outage.
    """
    if as_csv and as_json:
        raise ConfigError("Choose one of --json and --csv.")
    config_path = find_config(config_path)
    history, for_people = History(config_path), not (as_csv or as_json)
    if not history.path.exists() and not config_path.is_file():
        raise ConfigError(f"There is no config at {config_path}. Name the file with -c.")
    series = history.series()
    kinds = kinds or (() if for_people and not names else ("event", "scene"))
    only = Filter(
        kinds=kinds,
        names=[_known(name, {one.name for one in series if one.kind in kinds}) for name in names],
        input=input_name and _known(input_name, {one.input for one in series if one.input}),
    )
    start, stop = -math.inf if since is None else since, math.inf if until is None else until
    marks, is_running = _marks(config_path), Control(config_path).is_running()
    if by_day:
        wrong = {id_ for id_, verdict in marks.items() if verdict == "wrong"}
        rows, columns, line = _days(history, start, stop, only, wrong, is_running), _DAY_COLUMNS, _day_line
    else:
        found = _latest(history, stop, only) if for_people and since is None else _all(history, start, stop, only)
        if for_people:
            found = _with_lasting_outages(found, history, since, stop, only, is_running)
        rows, columns, line = (_row(one, marks) for one in found), _OCCURRENCE_COLUMNS, _occurrence_line
    if for_people and since is not None and since < (first_time := history.recorded_since()) < math.inf:
        click.echo(f"Nothing is recorded before {datetime.fromtimestamp(first_time):%F %T}.", err=True)
    if as_json:
        sys.stdout.writelines(msgspec.json.encode(row).decode() + "\n" for row in rows)
    elif as_csv:
        _print_csv(rows, columns)
    elif first := next(rows, None):
        print(line(first))
        sys.stdout.writelines(line(row) + "\n" for row in rows)
    elif history.path.exists():
        print("The history holds nothing of the kind." if series else "Nothing has been heard yet.")
    else:
        print(f"There is no history at {history.path}. `earmark run` begins one, unless keep.days is 0.")


def _known(name: str, known: set[str]) -> str:
    if not (found := find_name(name, known)) and known:
        click.echo(f"The history holds no {name!r}, only: {', '.join(sorted(known))}.", err=True)
    return found or name


def _latest(history: History, stop: float, only: Filter) -> Iterator[Occurrence]:
    found = history.occurrences(until=stop, only=only, limit=_LISTED + 1)
    if len(found) > _LISTED:
        click.echo(f"The last {_LISTED}. For more, add --since or --by-day.", err=True)
    return reversed(found[:_LISTED])


def _all(history: History, start: float, stop: float, only: Filter) -> Iterator[Occurrence]:
    last = None
    while page := history.occurrences(start, stop, only, limit=_PAGE, after=last, oldest_first=True):
        yield from page
        last = page[-1]


def _with_lasting_outages(
    found: Iterator[Occurrence], history: History, since: float | None, stop: float, only: Filter, is_running: bool
) -> Iterator[Occurrence]:
    """Adds those that began before the period, and a kill that no start has written yet."""
    outages = history.outages(min(time.time(), stop) if since is None else since, stop, only.input, is_running)
    outages = [one for one in outages if only.admits(Series(one.kind, one.name, one.input))]
    earlier = [one for one in outages if since is not None and one.time < since]
    unwritten = [one for one in outages if one.name == "killed" and one.duration_s is None and one not in earlier]
    return chain(earlier, found, unwritten)


def _marks(config_path: Path) -> dict[str, str]:
    """Each verdict, by the detection's id. The history can be read without a valid config, but then has no marks."""
    try:
        config = load_config(config_path)
    except ConfigError as error:
        warn(f"Marks are not shown. {error}")
        return {}
    return {**verdicts_of(config, config.events)}


def _row(found: Occurrence, marks: dict[str, str]) -> dict[str, Any]:
    when = datetime.fromtimestamp(found.time).astimezone().isoformat(timespec="milliseconds")
    duration_s = found.duration_s and round(found.duration_s, 3)
    return msgspec.structs.asdict(found) | {"time": when, "duration_s": duration_s, "mark": marks.get(found.id)}


def _days(
    history: History, start: float, stop: float, only: Filter, wrong: set[str], is_running: bool
) -> Iterator[dict[str, Any]]:
    newest = history.occurrences(limit=1)
    start, stop = max(start, history.recorded_since()), min(stop, max([time.time(), *(one.time + 1 for one in newest)]))
    if start >= stop:
        return
    first, last = date.fromtimestamp(start), date.fromtimestamp(stop)
    days = [first + timedelta(days=n) for n in range((last - first).days + 1)]
    edges = [start, *map(_midnight, days[1:]), stop]
    for day, totals in zip(days, history.totals(edges, only, wrong, is_running), strict=True):
        for series, total in sorted(totals.items(), key=lambda item: (item[0].kind, item[0].name, item[0].input or "")):
            sums = {"count": total.count, "duration_s": round(total.duration_s, 1)}
            yield {"day": day.isoformat(), **msgspec.structs.asdict(series), **sums}


def _midnight(day: date) -> float:
    return datetime(day.year, day.month, day.day).timestamp()


def _occurrence_line(row: dict[str, Any]) -> str:
    lasted = "not ended" if row["duration_s"] is None else describe_duration(row["duration_s"])
    confidence = "" if row["confidence"] is None else f"{row['confidence']:.0%}"
    mark = f"  (marked {row['mark']})" if row["mark"] else ""
    return f"{row['time'][:10]} {row['time'][11:19]}  {lasted:>11}  {confidence:>4}  {_title(row)}{mark}"


def _day_line(row: dict[str, Any]) -> str:
    return f"{row['day']}  {row['count']:5} ×  {describe_duration(row['duration_s']):>11}  {_title(row)}"


def _title(row: dict[str, Any]) -> str:
    name = {"event": row["name"], "scene": f"scene: {row['name']}"}.get(row["kind"]) or describe_outage(row["name"])
    return f"{name} ({row['input']})" if row["input"] else name


def _print_csv(rows: Iterable[dict[str, Any]], columns: tuple[str, ...]) -> None:
    writer = csv.DictWriter(sys.stdout, columns)
    writer.writeheader()
    writer.writerows(row | {key: _as_text(row[key]) for key in ("name", "input")} for row in rows)


def _as_text(name: str | None) -> str | None:
    """An apostrophe keeps a spreadsheet from reading a name as a formula, a number, a date or a truth value."""
    is_plain = not name or (name[0].isalpha() and not _NOT_TEXT.fullmatch(name))
    return name if is_plain else f"'{name}"
