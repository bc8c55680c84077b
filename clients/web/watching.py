"""Routes for the present: the daemon's health, the classes, and what an input hears."""

import math

import numpy as np
from flask import Blueprint, request

from ...daemon.reports import Health, Live
from ...errors import EarmarkError
from ...kernels.timing import FRAME, RATE
from ...messages import Status
from ...store.config.settings import Config
from ...store.sounds.folders import RecordingList, recordings_in
from ...store.sounds.removal import list_removals
from ..actions import phone
from ..control import Control, DaemonNotAnswering, DaemonNotRunning
from ..teaching.capture import held_from_s
from ..teaching.pictures import live_picture
from .replies import Json, picture_json
from .site import Site
from .uploads import LIMIT_BYTES, PIECE_BYTES

_COLUMN = 2 * FRAME
_IN_VIEW_S = 20.0
_FRESH_S = 2.0  # peaks from longer ago, as when the page was hidden, would pass for the present


def watching_routes(site: Site) -> Blueprint:
    routes, control = Blueprint("watching", __name__), site.control

    @routes.get("/overview")
    def overview() -> Json:
        learnt = site.learnt  # read first, so that the config has every change that is reported as learnt
        (config, problems), health = site.shown_config(), None
        try:
            condition = _condition(health := control.status())
        except EarmarkError as error:
            condition = _failure(error)
        try:
            notifications = phone.describe(config)
        except EarmarkError as error:
            notifications, problems = None, [*problems, str(error)]
        return {
            "state": condition["state"],
            "problems": condition["problems"] + problems,
            "host": config.host,
            "inputs": list(health.inputs) if health else [name for name in config.inputs if name],
            "pauses": _pauses(health.status) if health else [],
            "questions": health.status.questions if health else 0,
            "phone": notifications,
            "history_s": config.history_s,
            "keep_days": config.keep.days,
            "upload": {"limit": LIMIT_BYTES, "piece": PIECE_BYTES},
            "classes": _classes(site, config, health),
            "removals": [{"number": one.number, "description": one.description} for one in list_removals(site.path)],
            "learnt": learnt,
        }

    @routes.get("/live")
    def live() -> Json:
        try:
            return _live(control, request.args.get("input") or None)
        except (DaemonNotRunning, DaemonNotAnswering) as error:
            return {"failure": _failure(error)}
        except EarmarkError:  # such as an input that a reload has removed; the next overview shows it
            return {"failure": None}

    return routes


def _condition(health: Health) -> Json:
    status, state = health.status, health.status.state
    problems = [*status.problems, *health.faults, *health.action_failures]
    states = {one.state for one in status.by_input.values()}
    if "listening" in states and state != "starting":
        if status.unheard and not (status.classes.events or status.classes.scenes):
            state = "deaf"
        elif not status.can_hear:
            state = "partly_deaf"
        elif "paused" in states:
            state = "partly_paused"
    return {"state": state, "problems": problems}


def _pauses(status: Status) -> list[Json]:
    """One for each paused input, or one for all of them if they end together."""
    ends = {name: one.paused_until for name, one in status.by_input.items() if one.state == "paused"}
    if status.state == "paused" and len(set(ends.values())) == 1:
        ends = {None: status.paused_until}
    return [{"input": name, "until": until and until.timestamp()} for name, until in ends.items()]


def _failure(error: EarmarkError) -> Json:
    return {"state": "frozen" if isinstance(error, DaemonNotAnswering) else "stopped", "problems": [str(error)]}


def _classes(site: Site, config: Config, health: Health | None) -> list[Json]:
    """Only the background and the classes that are `open` on the page are counted, since that reads their folders."""
    counted = {"background", *request.args.getlist("open")}
    lists = [RecordingList("event", name) for name in config.events]
    lists += [*(RecordingList("scene", name) for name in config.scenes), RecordingList("background")]
    return [
        {
            "name": one.name,
            "kind": one.kind,
            "counts": _counts(config, one) if one.name in counted else None,
            "sensitivity": config.events[one.name].sensitivity if one.kind == "event" else None,
            "enabled": spec.enabled if (spec := config.events.get(one.name) or config.scenes.get(one.name)) else None,
            "labels": config.events[one.name].labels if one.kind == "event" else (),
            "warnings": [site.shortened(text) for text in health.warnings.get(one.name, ())] if health else [],
        }
        for one in lists
    ]


def _counts(config: Config, listed: RecordingList) -> Json:
    return {
        "examples": len(recordings_in(config, listed)),
        "counter_examples": len(recordings_in(config, RecordingList("counter_example", listed.name))),
    }


def _live(control: Control, input_name: str | None) -> Json:
    since_s = max(0.0, request.args.get("since_s", 0.0, float))
    now = control.live(since_s, input_name)
    since_s = min(since_s, now.position_s) if request.args.get("run") == now.run else 0.0
    if since_s < now.position_s - _FRESH_S:
        now = control.live(now.position_s - _FRESH_S, input_name)
    everywhere = [now, *(control.live(input=name) for name in request.args.getlist("other"))]
    listening = [one for one in everywhere if one.state == "listening"]
    # An event's score is its highest on any input, which is the last of the sorted ones.
    scores = sorted(
        (confidence, name, one.thresholds.get(name))
        for one in listening
        for name, confidence in one.confidences.items()
        if one is now or name in one.thresholds
    )
    return {
        "run": now.run,
        "state": now.state,
        "position_s": now.position_s,
        "level_dbfs": now.level_dbfs,
        "scene": now.scene,
        "can_hear": bool(listening),
        "heard": [f"{name} on {one.input}" if one.input else name for one in listening for name in one.open_events],
        "scores": {name: {"confidence": confidence, "threshold": threshold} for confidence, name, threshold in scores},
        "picture": picture_json(_columns_since(control, now, since_s)),
    }


def _columns_since(control: Control, now: Live, since_s: float) -> np.ndarray:
    """Columns lie on a fixed grid of samples, so that one reply's picture joins the next."""
    oldest = math.ceil((max(held_from_s(now), now.position_s - _IN_VIEW_S) * RATE + FRAME) / _COLUMN)
    first, stop = max(oldest, round(since_s * RATE) // _COLUMN), round(now.position_s * RATE) // _COLUMN
    samples = np.empty(0, np.float32)
    if first < stop and now.state != "paused":
        samples = control.audio((first * _COLUMN - FRAME) / RATE, stop * _COLUMN / RATE, now.input)
    return live_picture(samples, _COLUMN // FRAME)
