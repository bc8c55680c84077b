"""Pictures and audio, as the page takes them."""

import base64
from typing import Any

import numpy as np
from flask import Response

from ...audio.wav import wav_bytes

Json = dict[str, Any]

_PLAYED_PEAK = 0.7
_MOST_GAIN = 30.0


def picture_json(columns: np.ndarray) -> Json:
    return {"bands": columns.shape[1], "levels": base64.b64encode(columns.tobytes()).decode()}


def audio_response(samples: np.ndarray) -> Response:
    """Made loud, since a room's own level is lost on a phone's speaker."""
    gain = _PLAYED_PEAK / max(float(np.abs(samples).max(initial=0)), _PLAYED_PEAK / _MOST_GAIN)
    return Response(wav_bytes(samples * gain), mimetype="audio/wav")
