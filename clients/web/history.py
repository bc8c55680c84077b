"""Routes for what was heard: the list, with its marks and clips, and the counts."""

import math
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
from ...store.history.reader import Filter, History, Occurrence, Total
from ...store.history.words import describe_outage
from ..teaching.detections import Verdict, mark_detection, marks_of, recent_detections
from ..teaching.pictures import picture
from .replies import Json, audio_response, body, picture_json
from .site import Site

_RUN_GAP_S = 300  # a longer pause starts a new run
_MOST_OF_A_RUN = 30
_ROWS_PER_RUN = 250  # read at most, which bounds the time of a reply
_PAGE = 250
_BRIEF_OUTAGE_S = 60  # a restart is shown on the timeline, but not in the list
_DAY_BINS = 96
_SAID = {"right": "is saved as an example", "wrong": "is saved as a counter-example", None: "is no longer marked"}


class _Query(msgspec.Struct):
    name: str = ""
    input: str | None = None
    since: float = -math.inf
    until: float = math.inf
    limit: Annotated[int, msgspec.Meta(ge=1, le=200)] = 10  # runs
    days: str = ""  # the Unix times of the browser's midnights, rising


class _Mark(msgspec.Struct):
    verdict: Verdict | None


def history_routes(site: Site) -> Blueprint:
    routes, history = Blueprint("history", __name__), History(site.path)

    def audio_of(id_: str) -> np.ndarray:
        return to_pcm16(site.control.clip(id_))

    @routes.get("/heard")
    def heard() -> Json:
        query, (config, _) = _query(), site.shown_config()
        recent, with_audio = [], Clips(site.path).ids()
        with suppress(EarmarkError):  # the overview says what is wrong with the daemon
            recent, with_audio = recent_detections(site.control), with_audio | set(site.control.held_clips())
        runs, has_more = _runs(_occurrences(history, recent, query), query.limit)
        names = {run[0].name for run in runs} & config.events.keys()
        verdicts = {id_: verdict for name in names for id_, (verdict, _) in marks_of(config, name).items()}
        return {"runs": [_run_json(run, config, verdicts, with_audio) for run in runs], "has_more": has_more}

    @routes.get("/totals")
    def totals() -> Json:
        """For each class: the days of a week, and the quarter hours from `since` to `until`."""
        query = _query()
        days = msgspec.json.decode(f"[{query.days}]", type=Annotated[list[float], msgspec.Meta(max_length=32)])
        bins = np.linspace(query.since, query.until, _DAY_BINS + 1).tolist() if query.days else []
        if len(days) < 2 or not all(0 <= a < b < 2**33 for edges in (days, bins) for a, b in pairwise(edges)):
            abort(400, "Give rising times.")
        only = Filter(input=query.input)
        return {"week": _by_name(history, days, only), "day": _by_name(history, bins, only)}

    @routes.get("/detections/<id_>/picture")
    def detection_picture(id_: str) -> Json:
        return picture_json(picture(audio_of(id_), 64))

    @routes.get("/detections/<id_>/audio")
    def detection_audio(id_: str) -> Response:
        return audio_response(audio_of(id_))

    @routes.put("/detections/<id_>/verdict")
    def mark(id_: str) -> Json:
        verdict, detection = body(_Mark).verdict, None
        with suppress(EarmarkError):
            detection = history.find(id_)
        detection = detection or next((one for one in recent_detections(site.control) if one.id == id_), None)
        if not detection:
            abort(404, "That detection is no longer remembered.")
        mark_detection(site.control, detection, verdict)
        return site.changed(f"This {detection.name} {_SAID[verdict]}.", detection.name)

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
        yield from (one for one in page if one.kind != "outage" or (one.duration_s or math.inf) >= _BRIEF_OUTAGE_S)
        page = history.occurrences(query.since, query.until, only, limit=_PAGE, after=page[-1])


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


def _run_json(run: list[Occurrence], config: Config, verdicts: dict[str, Verdict], with_audio: set[str]) -> Json:
    members = [
        msgspec.structs.asdict(one)
        | {
            "name": f"earmark {describe_outage(one.name)}" if one.kind == "outage" else one.name,
            "has_audio": one.id in with_audio,
            "can_be_marked": one.name in config.events and (one.id in with_audio or one.id in verdicts),
            "verdict": verdicts.get(one.id),
        }
        for one in run[:_MOST_OF_A_RUN]
    ]
    return {"id": run[-1].id, "since": run[-1].time, "count": len(run), "members": members}


def _by_name(history: History, edges: list[float], only: Filter) -> list[Json]:
    """Inputs are added up, and so are the causes of outages."""
    sums: dict[tuple[str, str], list[Total]] = defaultdict(lambda: [Total() for _ in edges[1:]])
    for n, period in enumerate(history.totals(edges, only)):
        for series, total in period.items():
            into = sums[series.kind, "" if series.kind == "outage" else series.name][n]
            into.count, into.duration_s = into.count + total.count, into.duration_s + total.duration_s
    return [{"kind": kind, "name": name, "totals": msgspec.to_builtins(sums[kind, name])} for kind, name in sums]
