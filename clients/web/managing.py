"""Routes that show and change what was taught."""

import hashlib
from functools import lru_cache
from typing import Annotated

import msgspec
from flask import Blueprint, Response, abort, request

from ...store.config.editing import set_enabled, set_sensitivity
from ...store.sounds import removal
from ...store.sounds.archive import export_sounds, import_sounds
from ...store.sounds.class_edits import find_class, remove_label
from ...store.sounds.parts import read_part
from ...store.sounds.undo import undo_removal
from ..teaching.managing import (
    SavedRecording,
    inspect_saved,
    rename_class,
    rename_in_history,
    saved_recordings,
    set_part,
)
from .checking import Grades
from .replies import Json, PartBody, SwitchBody, audio_response, body, take_json
from .site import Site

_RECORDING = "/classes/<name>/recordings/<key>"


class _Sensitivity(msgspec.Struct):
    name: str
    sensitivity: Annotated[float, msgspec.Meta(ge=0, le=1)]


class _Rename(msgspec.Struct):
    name: str


class _Import(msgspec.Struct):
    upload: str


def managing_routes(site: Site) -> Blueprint:
    routes, grades = Blueprint("managing", __name__), Grades()

    def find(name: str, key: str) -> SavedRecording:
        found = (recording for recording in saved_recordings(site.config(), name) if _key(recording) == key)
        return next(found, None) or abort(404, "That recording has been removed.")

    def removed(done: removal.Removal) -> Json:
        return site.changed(f"Removed {done.description}.") | {"removal": done.number}

    @lru_cache(256)
    def summary(recording: SavedRecording, version: object) -> Json:
        with site.decoding:
            return take_json(inspect_saved(recording))

    @routes.get("/classes/<name>/recordings")
    def recordings(name: str) -> list[Json]:
        found = saved_recordings(site.config(), name)
        return [{"key": _key(one), "file": one.file.name, "noun": one.noun} for one in found]

    @routes.get(_RECORDING)
    def details(name: str, key: str) -> Json:
        recording = find(name, key)
        written = recording.file.stat().st_mtime_ns if recording.file.exists() else None  # a link may dangle
        return summary(recording, (written, read_part(recording.file)))

    @routes.get(f"{_RECORDING}/audio")
    def audio(name: str, key: str) -> Response:
        with site.decoding:
            return audio_response(find(name, key).read())

    @routes.put(f"{_RECORDING}/part")
    def part(name: str, key: str) -> Json:
        with site.decoding:
            take = take_json(set_part(site.path, find(name, key), body(PartBody).part_s))
        return take | site.changed(f"Changed what is learnt of {name}.", name)

    @routes.delete(_RECORDING)
    def remove_recording(name: str, key: str) -> Json:
        recording = find(name, key)
        return removed(removal.remove_recording(site.path, recording.listed, recording.file))

    @routes.get("/classes/<name>/grade")
    def grade(name: str) -> Json:
        config = site.config()
        return grades.get(config, find_class(config, name).name) or {"is_pending": True}

    @routes.put("/classes/<name>/name")
    def rename(name: str) -> Json:
        old, new = rename_class(site.path, name, body(_Rename).name)
        reply = site.changed(f"Renamed {old} to {new}.", then=lambda: rename_in_history(site.path, old, new))
        return reply | {"name": new}

    @routes.delete("/classes/<name>")
    def remove_class(name: str) -> Json:
        return removed(removal.remove_class(site.path, name))

    @routes.delete("/classes/<name>/labels")
    def delete_label(name: str) -> Json:
        label = request.args["label"]
        remove_label(site.path, name, label)
        return site.changed(f"{name} no longer listens for “{label}”.", name)

    @routes.put("/classes/<name>/enabled")
    def enable(name: str) -> Json:
        is_on = body(SwitchBody).is_on
        set_enabled(site.path, name, is_on)
        return site.changed(f"{name} is switched {'on' if is_on else 'off'}.")

    @routes.put("/sensitivity")
    def sensitivity() -> Json:
        wanted = body(_Sensitivity)
        set_sensitivity(site.path, wanted.name, wanted.sensitivity)
        return site.changed(f"Sensitivity of {wanted.name} is {wanted.sensitivity:.0%}.")

    @routes.post("/removals/<int:number>/undo")
    def undo(number: int) -> Json:
        return site.changed(f"Brought back {undo_removal(site.path, number).description}.")

    @routes.delete("/removals")
    def purge() -> Json:
        removal.purge_removals(site.path)
        return {"text": "What was removed is now deleted."}

    @routes.get("/archive")
    def export() -> Response:
        return Response(export_sounds(site.config()), mimetype="application/zip")

    @routes.post("/archive")
    def import_() -> Json:
        with site.uploads.finished(body(_Import).upload) as file:
            return site.changed(import_sounds(site.path, file).description)

    return routes


def _key(recording: SavedRecording) -> str:
    """The page never names a path."""
    return hashlib.sha256(repr(recording).encode()).hexdigest()[:16]
