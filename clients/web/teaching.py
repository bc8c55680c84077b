"""Routes of the teaching dialog. A take is recorded, picked or uploaded, and saved only when the user keeps it."""

import time
from collections.abc import Callable
from pathlib import Path

import msgspec
from flask import Blueprint, Response, abort, request

from ...audio.decoding import stated_duration_s
from ...errors import ConfigError, RecordingError
from ...kernels.timing import RATE
from ...models.events.audioset import resolve_label
from ...models.events.encoding.yamnet import is_intact
from ...models.events.offers import offer, search, starter_set, suggested
from ...store.sounds.class_edits import add_starter_set, save_label
from ...store.sounds.folders import find_list
from ..control import Control
from ..teaching.advice import warning_about
from ..teaching.capture import DEFAULT_SECONDS, hear_through, recent_takes, record_take
from ..teaching.managing import keep_take, with_part
from ..teaching.pcm import Pcm, read_pcm
from ..teaching.takes import MAX_SECONDS, Take, TakeKind, inspect_take
from .drafts import Draft, Drafts, Recorder
from .replies import Json, PartBody, audio_response, body, take_json
from .site import Site
from .uploads import PIECE_BYTES

_KIND = "<any(event, scene, background):kind>"
_MOST_OFFERED = 60
_LONGEST_SEARCH = 100  # characters


class _Wanted(msgspec.Struct):
    name: str = ""
    input: str | None = None
    upload: str = ""
    file: str = ""
    label: str = ""


def teaching_routes(site: Site, drafts: Drafts) -> Blueprint:
    routes, recorder = Blueprint("teaching", __name__), Recorder(drafts)

    @routes.get("/takes")
    def takes() -> Json:
        recording = recorder.state()  # read first, so that a recording that has ended has its take in the list
        return {"recording": recording, "failure": recorder.failure, "takes": list(map(_draft_json, drafts.all()))}

    @routes.get(f"/names/{_KIND}")
    def check_name(kind: TakeKind) -> Json:
        config = site.config()
        try:
            name = find_list(config, kind, request.args.get("name", "")).name
        except ConfigError as error:
            return {"problem": str(error)}
        return {"name": name, "is_taught": name in config.class_names}

    @routes.post(f"/takes/{_KIND}/record")
    def record(kind: TakeKind) -> Json:
        wanted, config = body(_Wanted), site.config()
        input_name = config.pick_input(wanted.input)
        if (now := site.control.live(input=input_name)).state == "starting":
            abort(503, "The daemon is still starting. Try again when the page says Listening.")
        drafts.check_room(DEFAULT_SECONDS[kind])

        def record_until(is_stopped: Callable[[], bool]) -> Take:
            blocks = hear_through(Control(site.path), now)
            return record_take(config, kind, blocks, lambda _: is_stopped(), input_name=input_name)

        recorder.start(kind, wanted.name, record_until)
        return {}

    @routes.post("/takes/stop")
    def stop() -> Json:
        recorder.stop()
        return {}

    @routes.post(f"/takes/{_KIND}/recent")
    def recent(kind: TakeKind) -> Json:
        wanted, config = body(_Wanted), site.config()
        drafts.discard(lambda draft: draft.origin == "recent")
        with site.decoding:
            now = time.time()
            found = recent_takes(config, kind, input_name=config.pick_input(wanted.input))[:_MOST_OFFERED]
        for take in reversed(found):
            drafts.add(Draft(kind, wanted.name, "recent", take, began=now - (take.ago_s or 0)))
        return {}

    @routes.put("/uploads/<upload_id>")
    def upload_piece(upload_id: str) -> Json:
        request.max_content_length = PIECE_BYTES
        site.uploads.write(upload_id, request.args.get("offset", 0, int), request.get_data())
        return {}

    @routes.post(f"/takes/{_KIND}/upload")
    def upload(kind: TakeKind) -> Json:
        wanted = body(_Wanted)
        with site.decoding:
            with site.uploads.finished(wanted.upload) as file:
                pcm = _decode(file, MAX_SECONDS[kind], drafts)
            drafts.check_room(len(pcm) / RATE)
            drafts.add(draft := Draft(kind, wanted.name, f"file:{wanted.file}", inspect_take(kind, pcm, is_file=True)))
        return _draft_json(draft)

    @routes.get("/takes/<token>")
    def details(token: str) -> Json:
        return take_json(drafts.get(token).unkept_take())

    @routes.get("/takes/<token>/audio")
    def audio(token: str) -> Response:
        return audio_response(drafts.get(token).unkept_take().pcm)

    @routes.put("/takes/<token>/part")
    def part(token: str) -> Json:
        draft = drafts.get(token)
        with draft.lock, site.decoding:
            take = draft.unkept_take()
            draft.take, draft.warned_of = with_part(take, body(PartBody).part_s), None
            return take_json(draft.take)

    @routes.delete("/takes/<token>")
    def discard(token: str) -> Json:
        drafts.discard(lambda draft: draft.token == token)
        return {}

    @routes.post("/takes/<token>/keep")
    def keep(token: str) -> Json:
        """The first time, a take that has a warning gets only that."""
        draft, config = drafts.get(token), site.config()
        with draft.lock:
            if draft.kept:
                return draft.kept
            take, name = draft.unkept_take(), find_list(config, draft.kind, body(_Wanted).name).name
            if take.problem:
                raise RecordingError(take.problem)
            if draft.warned_of != name and (warning := warning_about(config, name, take)):
                draft.warned_of = name
                return {"warning": warning}
            _, is_new = keep_take(site.path, name, take, draft.origin.partition("file:")[2])
            text = f"Saved as {name}." if is_new else f"{name} has that take already."
            draft.take, draft.kept = None, site.changed(text, name)
            return draft.kept

    @routes.get("/labels")
    def labels() -> Json:
        yamnet, words = site.config().yamnet, request.args.get("words", "").strip()[:_LONGEST_SEARCH]
        return {
            "is_installed": bool(yamnet and is_intact(yamnet)),
            "offers": msgspec.to_builtins(search(words)[:_MOST_OFFERED] if words else suggested()),
            "starter_set": [one.name for one in starter_set()],
        }

    @routes.post("/labels")
    def add_label() -> Json:
        wanted = body(_Wanted)
        name = find_list(site.config(), "event", wanted.name).name
        save_label(site.path, name, wanted.label)
        chosen = offer(resolve_label(wanted.label))
        advice = " It needs takes: record your own sound too." if chosen.state == "needs takes" else ""
        return site.changed(f"{name} now listens for “{chosen.label}”.{advice}", name)

    @routes.post("/labels/starter")
    def add_starters() -> Json:
        names = add_starter_set(site.path)
        return site.changed(f"Added {', '.join(names)}." if names else "You have the starter set already.")

    return routes


def _decode(file: Path, max_s: float, drafts: Drafts) -> Pcm:
    try:
        drafts.check_room(min(stated_duration_s(file) or 0, max_s))
        return read_pcm(file, max_s)
    except RecordingError as error:
        raise RecordingError(str(error).replace(str(file), "It").replace(", or remove it", "")) from None


def _draft_json(draft: Draft) -> Json:
    return {
        "token": draft.token,
        "kind": draft.kind,
        "name": draft.name,
        "origin": draft.origin,
        "time": draft.began,
        "kept": draft.kept,
    }
