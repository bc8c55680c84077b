"""What a notification or a program is told: the fields, the message and the sound."""

import difflib
import re
import time
from datetime import datetime

from ...errors import EarmarkError
from ...store.config.actions import DEAF, Action
from ...store.config.settings import Config
from ...store.history.words import describe_duration
from ..control import Control
from ..web.access import detection_link
from .conditions import Condition

TRIAL = "trial"  # the run of a condition that `--try` makes up; its sound is a second of silence

_FIELDS = ("name", "input", "time", "confidence", "problem", "id", "link")
_PLACEHOLDER = re.compile(r"\{([^\W\d]\w*)\}")
_CLIP_WAIT_S = 5  # at most, for an event to finish sounding
_SCENE_S = 8.0  # under the 10 s that a daemon always holds


def shown_name(name: str) -> str:
    return "deaf" if name == DEAF else name


def fields(config: Config, condition: Condition) -> dict[str, str]:
    values = (
        shown_name(condition.name),
        condition.input or "",
        datetime.fromtimestamp(condition.time).astimezone().isoformat(timespec="seconds"),
        "" if condition.confidence is None else f"{condition.confidence:.3f}",
        condition.problem,
        condition.id,
        detection_link(config.web, condition.id or None),
    )
    return dict(zip(_FIELDS, values, strict=True))


def message_text(config: Config, action: Action, condition: Condition) -> str:
    clock = f"{datetime.fromtimestamp(condition.time):%H:%M}"
    if action.message:
        values = fields(config, condition) | {"time": clock}
        return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), action.message)
    name, where = condition.name, f" ({condition.input})" if condition.input else ""
    if name == DEAF and action.at_end:
        return f"Hearing again{where} since {clock}."
    if name == DEAF:
        return f"Unable to hear{where} since {clock}. {condition.problem}".strip()
    if action.count > 1:
        return f"Heard {name}{where} {action.count} times in {describe_duration(action.within_s)}, last at {clock}."
    if action.at_end:
        return f"{name}{where} stopped at {clock}."
    if action.for_s:
        return f"{name}{where} has lasted {describe_duration(action.for_s)}, since {clock}."
    return f"Heard {name}{where} at {clock}."


def check_message(action: Action) -> None:
    """Not an error in the config, which would stop the daemon and the notification for the sake of a word."""
    for word in _PLACEHOLDER.findall(action.message or ""):
        if word not in _FIELDS:
            choices = difflib.get_close_matches(word.lower(), _FIELDS, 1) or _FIELDS
            raise EarmarkError(f"{{{word}}} cannot be filled in. Use {', '.join(f'{{{one}}}' for one in choices)}.")


def sound(config: Config, condition: Condition) -> bytes:
    """As a WAV file: an event's clip, or the last seconds in which a scene was heard. Raises EarmarkError.

    `condition.seen` is by the monotonic clock here.
    """
    import numpy as np

    from ...audio.wav import wav_bytes
    from ...kernels.timing import RATE

    control = Control(config.path)
    if condition.run == TRIAL:
        return wav_bytes(np.zeros(RATE))
    if condition.id:
        samples = control.clip(condition.id)
        for _ in range(_CLIP_WAIT_S):
            time.sleep(1)
            if len(samples) == len(samples := control.clip(condition.id)):
                break
        return wav_bytes(samples)
    live = control.live(input=condition.input)
    end_s = condition.end_s or live.position_s - (time.monotonic() - condition.seen)
    if live.run != condition.run or end_s <= live.oldest_s:
        raise EarmarkError("The daemon no longer holds it.")
    return wav_bytes(control.audio(max(end_s - _SCENE_S, live.oldest_s + 1), end_s, condition.input))
