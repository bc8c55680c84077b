"""Routes for what was heard: the list, with its marks and clips, and the counts."""

import heapq
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Annotated

import msgspec
import numpy as np
from flask import Blueprint, Response, abort, request

from ...audio.wav import to_pcm16
from ...errors import EarmarkError
from ...store.config.settings import Config
from ...store.history.clips import Clips
from ...store.history.reader import Filter, History, Occurrence, Series, Total
from ...store.history.words import describe_duration, describe_outage
from ...store.sounds.marks import verdicts_of
from ..teaching.detections import Verdict, mark_detection, marking_conflict, recent_detections
from ..teaching.pictures import picture
from .replies import Json, audio_response, body, picture_json
from .site import Site

_RUN_GAP_S = 300  # a longer pause starts a new run
_ROWS_PER_RUN = 250  # read at most, which bounds the time of a reply
_PAGE = 250
_BRIEF_OUTAGE_S = 60  # a restart is shown on the timeline, but not in the list
_DAY_BINS = 96
_FORGOTTEN = "That detection is no longer remembered."
_SAID = {"right": "is saved as an example", "wrong": "is saved as a counter-example", None: "is no longer marked"}


class _Query(msgspec.Struct):
    name: str = ""
    input: str | None = None
    since: float = 0.0
    until: float = math.inf
    id: str = ""  # only this detection
    limit: Annotated[int, msgspec.Meta(ge=1)] = 10  # runs
    members: Annotated[int, msgspec.Meta(ge=1)] = 30  # of each run
    days: str = ""  # the Unix times of the browser's midnights, rising


class _Mark(msgspec.Struct):
    verdict: Verdict | None
    was: str = ""  # the class of a wrong one
    is_sure: bool = False  # the user has seen the conflict


def history_routes(site: Site) -> Blueprint:
    routes, history = Blueprint("history", __name__), History(site.path)

    def audio_of(id_: str) -> np.ndarray:
        return to_pcm16(site.control.clip(id_))

    def find(id_: str) -> Occurrence | None:
        with suppress(EarmarkError):
            if stored := history.find(id_):
                return stored
        return next((one for one in recent_detections(site.control) if one.id == id_), None)

    @routes.get("/heard")
    def heard() -> Json:
        query, (config, _) = _query(), site.shown_config()
        recent, with_audio, is_running = [], Clips(site.path).ids(), False
        with suppress(EarmarkError):  # the overview says what is wrong with the daemon
            recent, with_audio = recent_detections(site.control), with_audio | set(site.control.held_clips())
            is_running = True
        if query.id:
            runs, has_more = [[one]] if (one := find(query.id)) else [], False
        else:
            rows = _occurrences(history, recent, query), _unlisted_outages(history, query, is_running)
            runs, has_more = _runs(heapq.merge(*rows, key=_age), query.limit)
        verdicts = verdicts_of(config, {run[0].name for run in runs})
        return {
            "runs": [_run_json(run, query.members, config, verdicts, with_audio) for run in runs],
            "has_more": has_more,
            "empty": "" if runs else _why_empty(history, query, is_running, len(config.inputs) > 1),
        }

    @routes.get("/totals")
    def totals() -> Json:
        """For each class: the days of a week, and the quarter hours from `since` to `until`."""
        query = _query()
        days = msgspec.json.decode(f"[{query.days}]", type=Annotated[list[float], msgspec.Meta(max_length=32)])
        bins = np.linspace(query.since, query.until, _DAY_BINS + 1).tolist() if query.days else []
        if len(days) < 2 or not all(0 <= a < b < 2**33 for edges in (days, bins) for a, b in pairwise(edges)):
            abort(400, "Give rising times.")
        config, only = site.shown_config()[0], Filter(kinds=("event", "scene"), input=query.input)
        wrong = {id_ for id_, verdict in verdicts_of(config, config.events).items() if verdict == "wrong"}
        is_running = site.control.is_running()
        return {
            span: {
                "series": _by_name(history.totals(edges, only, wrong, is_running)),
                "coverage": msgspec.to_builtins(history.coverage(edges, query.input, is_running)),
            }
            for span, edges in (("week", days), ("day", bins))
        }

    @routes.get("/detections/<id_>/picture")
    def detection_picture(id_: str) -> Json:
        return picture_json(picture(audio_of(id_), 64))

    @routes.get("/detections/<id_>/audio")
    def detection_audio(id_: str) -> Response:
        return audio_response(audio_of(id_))

    @routes.put("/detections/<ids>/verdict")
    def mark(ids: str) -> Json:
        """`ids` are those of one run, with commas between."""
        given, detections = body(_Mark), [find(id_) or abort(404, _FORGOTTEN) for id_ in ids.split(",")]
        name, was = detections[0].name, given.was * (given.verdict == "wrong")
        if given.verdict == "wrong" and not given.is_sure and (conflict := marking_conflict(site.control, detections)):
            return {"conflict": conflict}
        try:
            for detection in detections:
                mark_detection(site.control, detection, given.verdict, was)
        except EarmarkError:
            if detection is not detections[0]:
                site.changed("", name)
            raise
        which = f"This {name}" if len(detections) == 1 else f"Each of these {len(detections)}"
        return site.changed(f"{which} {_SAID[given.verdict]}{f', and as a take of {was}' * bool(was)}.", name)

    return routes


def _query() -> _Query:
    return msgspec.convert({key: value for key, value in request.args.items() if value}, _Query, strict=False)


def _occurrences(history: History, recent: list[Occurrence], query: _Query) -> Iterator[Occurrence]:
    """Newest first. The daemon's memory gives what the history lacks, as when it is off or cannot be written."""
    only = Filter(
        kinds=() if query.name else ("event", "outage"), names=[query.name] * bool(query.name), input=query.input
    )
    try:
        stored = history.occurrences(limit=1, only=Filter(kinds=["event"]))
        page = history.occurrences(query.since, query.until, only, limit=_PAGE)
    except EarmarkError:
        if not recent:
            raise
        page, stored = [], []
    stored_ids = {one.id for one in (*stored, *page)}
    for one in recent:
        if one.id in stored_ids or (stored and one.time < stored[0].time):
            break
        if query.since <= one.time < query.until and query.name in ("", one.name) and query.input in (None, one.input):
            yield one
    while page:
        yield from (one for one in page if one.kind != "outage" or not _is_brief(one))
        page = history.occurrences(query.since, query.until, only, limit=_PAGE, after=page[-1])


def _unlisted_outages(history: History, query: _Query, is_running: bool) -> list[Occurrence]:
    """Those that began before the period, and a kill that no later start has written down. Newest first."""
    outages = []
    with suppress(EarmarkError):  # `_occurrences` reports it
        outages = history.outages(query.since or time.time(), query.until, query.input, is_running)
    unlisted = (one for one in outages if one.time < query.since or (one.name, one.duration_s) == ("killed", None))
    return [] if query.name else sorted(unlisted, key=_age)


def _age(one: Occurrence) -> float:
    return -one.time


def _is_brief(outage: Occurrence) -> bool:
    start, stop = outage.span(time.time())
    return stop - start < _BRIEF_OUTAGE_S


def _why_empty(history: History, query: _Query, is_running: bool, has_inputs: bool) -> str:
    if query.id:
        return _FORGOTTEN
    if not query.since:
        return "Nothing so far. Taught sounds appear here as they happen."
    (day,) = history.coverage([query.since, query.until], query.input, is_running)
    listening = "listening to every input" if has_inputs and not query.input else "listening"
    if day.heard_s >= 1:
        return f"Nothing was heard in {describe_duration(day.heard_s)} of {listening}."
    if day.uncertain_s + day.deaf_s + day.paused_s:
        return f"earmark {'may not have been' if day.uncertain_s else 'was not'} {listening} on this day."
    return "There is no history of this day."


def _runs(occurrences: Iterator[Occurrence], limit: int) -> tuple[list[list[Occurrence]], bool]:
    """Repeats of one sound folded together, and whether there are more."""
    runs: list[list[Occurrence]] = []
    for n_read, one in enumerate(occurrences):
        last = runs[-1][-1] if runs else None
        is_repeat = last and (last.name, last.input) == (one.name, one.input) and last.time - one.time < _RUN_GAP_S
        if n_read == limit * _ROWS_PER_RUN or (len(runs) == limit and not is_repeat):
            return runs, True
        if is_repeat:
            runs[-1].append(one)
        else:
            runs.append([one])
    return runs, False


def _run_json(
    run: list[Occurrence], n_members: int, config: Config, verdicts: dict[str, Verdict], with_audio: set[str]
) -> Json:
    members = [
        msgspec.structs.asdict(one)
        | {
            "kind": "pause" if (one.kind, one.name) == ("outage", "paused") else one.kind,
            "name": f"earmark {describe_outage(one.name)}" if one.kind == "outage" else one.name,
            "has_audio": one.id in with_audio,
            "can_be_marked": one.name in config.events and (one.id in with_audio or one.id in verdicts),
            "verdict": verdicts.get(one.id),
        }
        for one in run[:n_members]
    ]
    n_wrong = sum(verdicts.get(one.id) == "wrong" for one in run)
    return {"id": run[-1].id, "since": run[-1].time, "count": len(run), "n_wrong": n_wrong, "members": members}


def _by_name(periods: list[dict[Series, Total]]) -> list[Json]:
    """Inputs are added up."""
    sums: dict[tuple[str, str], list[Total]] = defaultdict(lambda: [Total() for _ in periods])
    for n, period in enumerate(periods):
        for series, total in period.items():
            into = sums[series.kind, series.name][n]
            into.count, into.duration_s = into.count + total.count, into.duration_s + total.duration_s
    return [{"kind": kind, "name": name, "totals": msgspec.to_builtins(sums[kind, name])} for kind, name in sums]
