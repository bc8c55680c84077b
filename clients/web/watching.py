"""What the daemon hears and has heard, and the corrections to it."""

import math
import time
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from flask import Blueprint, Response, abort, request

from ...audio.wav import to_pcm16
from ...daemon.reports import Live
from ...errors import ConfigError, EarmarkError
from ...kernels.timing import FRAME, RATE
from ...store.config import Config, load_config
from ...store.config_editing import set_sensitivity
from ...store.history.reader import Occurrence
from ...store.sounds import RecordingList, recordings_in
from ..control import Control, apply_changes
from ..teaching.capture import held_from_s
from ..teaching.detections import mark_detection, marks_of, recent_detections
from ..teaching.pictures import live_picture, picture
from .replies import Json, audio_response, picture_json
from .teaching import UPLOAD_LIMIT

_COLUMN = 2 * FRAME
_IN_VIEW_S = 20.0
_FRESH_S = 2.0  # peaks from longer ago, as when the page was hidden, would pass for the present


class _Mark(msgspec.Struct):
    verdict: Literal["right", "wrong"] | None


class _Sensitivity(msgspec.Struct):
    name: str
    sensitivity: Annotated[float, msgspec.Meta(ge=0, le=1)]


def watching_routes(config_path: Path) -> Blueprint:
    routes = Blueprint("watching", __name__)
    control = Control(config_path)
    last_good = load_config(config_path)

    def find_detection(id_: str) -> Occurrence:
        found = (detection for detection in recent_detections(control) if detection.id == id_)
        return next(found, None) or abort(404, "The daemon no longer remembers that detection.")

    @routes.get("/overview")
    def overview() -> Json:
        nonlocal last_good
        problems = []
        try:
            last_good = load_config(config_path)
        except ConfigError as error:
            problems.append(str(error))
        try:
            health, detections = control.status(), _detections(last_good, control)
            state, problems = health.status.state, [*problems, *health.status.problems, *health.faults]
        except EarmarkError as error:
            state, problems, detections = "stopped", [*problems, str(error)], []
        return _settings(last_good) | {"state": state, "problems": problems, "detections": detections}

    @routes.get("/live")
    def live() -> Json:
        now = control.live()
        since_s = request.args.get("since_s", 0.0, float) if request.args.get("run") == now.run else 0.0
        since_s = min(max(0.0, since_s), now.position_s)
        now = control.live(max(since_s, now.position_s - _FRESH_S))
        status = control.status().status
        return {
            "run": now.run,
            "state": now.state,
            "position_s": now.position_s,
            "level_dbfs": now.level_dbfs,
            "scene": now.scene,
            "heard": status.open_events,
            "scores": [
                {"name": name, "confidence": now.confidences.get(name, 0.0), "threshold": threshold}
                for name, threshold in now.thresholds.items()
            ],
            "scenes": [{"name": name, "confidence": now.confidences.get(name, 0.0)} for name in status.classes.scenes],
            "picture": picture_json(_columns_since(control, now, since_s)),
        }

    @routes.get("/detections/<id_>/picture")
    def detection_picture(id_: str) -> Json:
        return picture_json(picture(to_pcm16(detection_audio(control, id_)), 64))

    @routes.get("/detections/<id_>/audio")
    def detection_audio(id_: str) -> Response:
        return audio_response(detection_audio(control, id_))

    @routes.put("/detections/<id_>/verdict")
    def mark(id_: str) -> Json:
        mark_detection(control, find_detection(id_), msgspec.json.decode(request.data, type=_Mark).verdict)
        return {"outcome": apply_changes(config_path)}

    @routes.put("/sensitivity")
    def sensitivity() -> Json:
        wanted = msgspec.json.decode(request.data, type=_Sensitivity)
        set_sensitivity(config_path, wanted.name, wanted.sensitivity)
        return {"outcome": apply_changes(config_path)}

    return routes


def _settings(config: Config) -> Json:
    events = [
        {
            "name": name,
            "sensitivity": event.sensitivity,
            "examples": len(recordings_in(config, RecordingList("event", name))),
            "counter_examples": len(recordings_in(config, RecordingList("counter_example", name))),
        }
        for name, event in config.events.items()
    ]
    return {
        "host": config.host,
        "history_s": config.history_s,
        "upload_limit": UPLOAD_LIMIT,
        "events": events,
        "scenes": list(config.scenes),
    }


def _detections(config: Config, control: Control) -> list[Json]:
    detections, held = recent_detections(control)[:20], control.held_clips()
    marks = {name: marks_of(config, name) for name in {detection.name for detection in detections}}
    return [
        {
            "id": detection.id,
            "name": detection.name,
            "ago_s": time.time() - detection.time,
            "confidence": detection.confidence,
            "ended": detection.duration_s is not None,
            "has_audio": detection.id in held,
            "verdict": marks[detection.name].get(detection.id, (None,))[0],
        }
        for detection in detections
    ]


def _columns_since(control: Control, now: Live, since_s: float) -> np.ndarray:
    """Columns lie on a fixed grid of samples, so that one reply's picture joins the next."""
    oldest = math.ceil((max(held_from_s(now), now.position_s - _IN_VIEW_S) * RATE + FRAME) / _COLUMN)
    first, stop = max(oldest, round(since_s * RATE) // _COLUMN), round(now.position_s * RATE) // _COLUMN
    samples = np.empty(0, np.float32)
    if first < stop:
        samples = control.audio((first * _COLUMN - FRAME) / RATE, stop * _COLUMN / RATE)
    return live_picture(samples, _COLUMN // FRAME)
