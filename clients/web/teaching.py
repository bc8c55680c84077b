"""Takes on the page: recorded, remembered or uploaded, then held in memory until the user keeps them."""

import secrets
import shutil
import tempfile
import threading
import time
from pathlib import Path

import msgspec
from flask import Blueprint, Response, abort, request

from ...audio.decoding import read_recording
from ...errors import RecordingError
from ...kernels.timing import RATE
from ...store.config import load_config
from ...store.sounds import save_recording
from ..control import Control, apply_changes
from ..teaching.capture import hear_through, recent_takes, record_take
from ..teaching.pictures import picture
from ..teaching.takes import Take, TakeKind, inspect_take
from .replies import Json, audio_response, picture_json

UPLOAD_LIMIT = 32 * 2**20

_KIND = "<any(event, scene, background):kind>"
_HELD_S = 15 * 60
_MOST_HELD_SAMPLES = 20 * 60 * RATE
_MOST_OFFERED = 60


class _Keep(msgspec.Struct):
    name: str = ""


class _Drafts:
    """Takes that are not saved yet, by token. The oldest are forgotten, so memory is bounded."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._takes: dict[str, tuple[float, Take]] = {}

    def add(self, take: Take) -> str:
        token = secrets.token_hex(8)
        with self._lock:
            self._takes[token] = (time.monotonic(), take)
        self.forget_old()
        return token

    def get(self, token: str) -> Take:
        held = self._takes.get(token)
        return held[1] if held else abort(404, "That take is no longer held. Record or pick it again.")

    def forget_old(self) -> None:
        with self._lock:
            n_samples = 0
            for token, (added, take) in reversed(list(self._takes.items())):
                n_samples += len(take.pcm)
                if n_samples > _MOST_HELD_SAMPLES or time.monotonic() - added > _HELD_S:
                    del self._takes[token]


def teaching_routes(config_path: Path) -> Blueprint:
    routes = Blueprint("teaching", __name__)
    drafts = _Drafts()
    routes.before_app_request(drafts.forget_old)
    recording, decoding, stop_pressed = threading.Lock(), threading.Lock(), threading.Event()

    def offer(takes: list[Take]) -> list[Json]:
        # Oldest first, so that it is they that make way if there are too many.
        return [_take_json(take, drafts.add(take)) for take in reversed(takes[:_MOST_OFFERED])][::-1]

    @routes.post(f"/takes/{_KIND}/record")
    def record(kind: TakeKind) -> list[Json]:
        if Control(config_path).live().state == "starting":
            abort(503, "The daemon is still starting. Try again when the page says Listening.")
        if not recording.acquire(blocking=False):
            abort(409, "Another recording is under way. Try again when it has ended.")
        try:
            stop_pressed.clear()
            blocks = hear_through(Control(config_path), None)
            return offer([record_take(load_config(config_path), kind, blocks, lambda _: stop_pressed.is_set())])
        finally:
            recording.release()

    @routes.post("/takes/stop")
    def stop() -> Json:
        stop_pressed.set()
        return {}

    @routes.post(f"/takes/{_KIND}/recent")
    def recent(kind: TakeKind) -> list[Json]:
        return offer(recent_takes(load_config(config_path), kind))

    @routes.post(f"/takes/{_KIND}/upload")
    def upload(kind: TakeKind) -> list[Json]:
        request.max_content_length = UPLOAD_LIMIT
        with decoding, tempfile.NamedTemporaryFile() as file:
            shutil.copyfileobj(request.stream, file)
            file.flush()
            try:
                samples = read_recording(Path(file.name))
            except RecordingError as error:
                raise RecordingError(str(error).replace(file.name, "It")) from None
            return offer([inspect_take(kind, samples, is_file=True)])

    @routes.get("/takes/<token>/audio")
    def audio(token: str) -> Response:
        return audio_response(drafts.get(token).pcm / 2**15)

    @routes.post("/takes/<token>/keep")
    def keep(token: str) -> Json:
        take, name = drafts.get(token), msgspec.json.decode(request.data, type=_Keep).name
        if take.problem:
            raise RecordingError(take.problem)
        file = save_recording(config_path, take.kind, name, take.recording)
        return {"outcome": f"Saved in {file.parent.relative_to(config_path.parent)}. {apply_changes(config_path)}"}

    return routes


def _take_json(take: Take, token: str) -> Json:
    n_samples = len(take.pcm)
    return {
        "token": token,
        "description": take.description,
        "note": take.note,
        "problem": take.problem,
        "ago_s": take.ago_s,
        "learnt": [] if take.problem else [(start / n_samples, stop / n_samples) for start, stop in take.learnt],
        "picture": picture_json(picture(take.pcm, 200)),
    }
