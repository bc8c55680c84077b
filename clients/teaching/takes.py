"""A recording that is not saved yet: which part of it would be learnt, and whether it is fit to teach."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...audio.standing_out import clear_sounds
from ...errors import RecordingError
from ...kernels.timing import HOP, RATE
from ...models.events.finding import find_taught
from ...models.scenes.fitting import study_scene
from .pictures import describe_pitch, level_dbfs

TakeKind = Literal["event", "scene", "background"]

_SILENT_DBFS = -90.0  # one step of a 16-bit sample
_FULL_SCALE = 0.985  # resampling and removing an offset round the flat tops off
_CLIPPED_SHARE = 0.005  # of the learnt samples; a knock may touch full scale unharmed
_STEADY_DB = 6.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Take:
    kind: TakeKind
    samples: np.ndarray
    learnt: list[tuple[int, int]]  # (start, stop) samples
    problem: str | None  # why it must not be kept, with the remedy
    is_faint: bool = False  # so it may be a stir of the room, and not the sound that was meant
    ago_s: float | None = None  # how long ago it began, if it comes from the daemon's history
    heard_as: tuple[str, ...] = ()  # what the daemon detected in it

    @property
    def description(self) -> str:
        if not self.learnt:
            return f"{len(self.samples) / RATE:.1f} s of nothing"
        learnt = _joined(self.samples, self.learnt)
        pitch = f", {describe_pitch(self.samples, self.learnt)}" if self.kind == "event" else ""
        return f"{len(learnt) / RATE:.1f} s{pitch}, {level_dbfs(learnt):.0f} dB"

    @property
    def note(self) -> str:
        if not self.heard_as:
            return "Faint: it may be only the room." * self.is_faint
        heard = f"Heard as {', '.join(self.heard_as)}."
        return f"{heard} Keep it only if that was a false alarm." if self.kind == "background" else heard

    @property
    def is_doubtful(self) -> bool:
        return bool(self.heard_as) if self.kind == "background" else self.is_faint and not self.heard_as


def inspect_take(
    kind: TakeKind,
    samples: np.ndarray,
    *,
    is_cut_to_size: bool = False,
    is_faint: bool = False,
    ago_s: float | None = None,
    heard_as: tuple[str, ...] = (),
) -> Take:
    """An event that is steady from end to end is only the room, unless the user has cut the recording to size.

    `is_faint` is for a caller who knows of a clearer sound beside it.
    """
    is_audible = bool(len(samples)) and level_dbfs(samples) > _SILENT_DBFS
    learnt = find_taught(samples) if kind == "event" else [(0, len(samples))] * is_audible
    if kind == "event" and not is_cut_to_size and learnt == [(0, len(samples))] and _is_steady(samples):
        learnt = []
    problem = _problem(kind, samples, learnt, is_audible)
    is_faint = kind == "event" and bool(learnt) and (is_faint or not clear_sounds(samples, learnt))
    return Take(
        kind=kind, samples=samples, learnt=learnt, problem=problem, is_faint=is_faint, ago_s=ago_s, heard_as=heard_as
    )


def _problem(kind: TakeKind, samples: np.ndarray, learnt: list[tuple[int, int]], is_audible: bool) -> str | None:
    if not learnt and not is_audible:
        return "It is silent. Check that the microphone is plugged in and not muted: earmark doctor"
    if not learnt:
        return "No sound stands out from the room. Make it after the recording has begun, or nearer to the microphone."
    if np.mean(np.abs(_joined(samples, learnt)) > _FULL_SCALE) > _CLIPPED_SHARE:
        return "It is clipped. Lower the recording level (alsamixer, on the Pi), or move the microphone further away."
    if kind == "scene":
        try:
            study_scene(samples)
        except RecordingError as error:
            return str(error)
    return None


def _joined(samples: np.ndarray, spans: list[tuple[int, int]]) -> np.ndarray:
    return np.concatenate([samples[start:stop] for start, stop in spans])


def _is_steady(samples: np.ndarray) -> bool:
    # Differences take out the rumble, whose level swings by itself.
    levels = [level_dbfs(np.diff(part)) for part in np.array_split(samples, max(1, len(samples) // HOP))]
    return max(levels) - min(levels) < _STEADY_DB
