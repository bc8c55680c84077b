"""Requests and replies that the routes share."""

import base64
from typing import Any, TypeVar

import msgspec
import numpy as np
from flask import Response, request

from ...kernels.timing import RATE
from ..teaching.pcm import Pcm, wav_blocks
from ..teaching.pictures import picture
from ..teaching.playback import amplified
from ..teaching.takes import Take

Json = dict[str, Any]
T = TypeVar("T")

_MOST_PLAYED_S = 300


class PartBody(msgspec.Struct):
    part_s: tuple[float, float] | None


class SwitchBody(msgspec.Struct):
    is_on: bool


def body(kind: type[T]) -> T:
    return msgspec.json.decode(request.get_data(), type=kind)


def picture_json(columns: np.ndarray) -> Json:
    return {"bands": columns.shape[1], "levels": base64.b64encode(columns.tobytes()).decode()}


def take_json(take: Take) -> Json:
    return {
        "description": take.description,
        "note": take.note,
        "problem": take.problem,
        "duration_s": len(take.pcm) / RATE,
        "learnt_s": [] if take.problem else [(start / RATE, stop / RATE) for start, stop in take.learnt],
        "has_part": take.part is not None,
        "picture": picture_json(picture(take.pcm, 200)),
    }


def audio_response(pcm: Pcm) -> Response:
    """From `from_ms` to `to_ms`, if the request has them."""
    start = max(0, request.args.get("from_ms", 0, int)) * RATE // 1000
    stop = min(request.args.get("to_ms", len(pcm) * 1000, int) * RATE // 1000, start + _MOST_PLAYED_S * RATE)
    return Response(wav_blocks(amplified(pcm[start:stop])), mimetype="audio/wav")
