"""A recording as the user sees it: which part of it is learnt, and whether it is fit to teach."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...audio.decoding import MAX_EXAMPLE_S
from ...audio.level import clipped_share, level_dbfs
from ...audio.standing_out import clear_sounds, rises_above_room
from ...audio.wav import to_pcm16
from ...errors import RecordingError
from ...kernels.timing import HOP, RATE
from ...models.events.learning.takes import describe, find_parts
from ...store.enrolment.features import MAX_BACKGROUND_S
from ...store.sounds.parts import Part
from ...store.sounds.saving import NewRecording
from .pcm import Pcm, sliceable_floats, to_float, wav_blocks

TakeKind = Literal["event", "scene", "background"]

MAX_SECONDS: dict[TakeKind, float] = {"event": MAX_EXAMPLE_S, "scene": MAX_EXAMPLE_S, "background": MAX_BACKGROUND_S}

_SILENT_DBFS = -90.0  # one step of a 16-bit sample
_CLIPPED_SHARE = 0.005  # of the learnt samples; a knock may touch full scale unharmed
_STEADY_DB = 6.0
_EXCERPT_S = 120
_COMPARED_S = 60
_EMPTY_PART = "No sound stands out from the room in that part. Set it on the sound, or use another take."


@dataclass(frozen=True, slots=True, kw_only=True)
class Take:
    kind: TakeKind
    pcm: Pcm
    learnt: list[Part]
    description: str
    problem: str | None  # why it must not be kept, with the remedy
    part: Part | None = None  # as the user set it
    is_file: bool = False
    is_faint: bool = False  # so it may be the room's own noise, and not the sound that was meant
    ago_s: float | None = None  # how long ago it began, if it comes from the daemon's memory
    heard_as: tuple[str, ...] = ()  # what the daemon detected in it

    @property
    def note(self) -> str:
        if not self.heard_as:
            return "Faint: it may be only the room." * self.is_faint
        heard = f"Heard as {', '.join(self.heard_as)}."
        return f"{heard} Keep it only if that was a false alarm." if self.kind == "background" else heard

    @property
    def is_doubtful(self) -> bool:
        return bool(self.heard_as) if self.kind == "background" else self.is_faint and not self.heard_as

    @property
    def recording(self) -> NewRecording:
        return NewRecording(lambda: wav_blocks(self.pcm), self.part)

    def excerpt(self) -> np.ndarray:
        """As floats: the user's part or the whole take, or of a long one as much as is quick to compare."""
        if self.kind == "event" and not self.part and len(self.pcm) > _EXCERPT_S * RATE and self.learnt:
            start = max(0, self.learnt[0][0] - RATE)
            return to_float(self.pcm[start : start + _EXCERPT_S * RATE])
        return _excerpt(self.pcm, [self.part or (0, len(self.pcm))])


def inspect_take(
    kind: TakeKind,
    samples: Pcm,
    *,
    part: Part | None = None,
    is_file: bool = False,
    is_faint: bool = False,
    ago_s: float | None = None,
    heard_as: tuple[str, ...] = (),
) -> Take:
    """`samples` are floats or 16-bit. `is_faint` is for a caller who knows of a clearer sound beside it.

    An event that is steady from end to end is only the room, unless it is a file, which the user may have cut to size.
    """
    pcm = to_pcm16(samples) if isinstance(samples, np.ndarray) and samples.dtype.kind == "f" else samples
    if kind == "event" and not part:
        learnt, description, is_clear = _find_event(sliceable_floats(pcm), is_file)
        is_faint = bool(learnt) and (is_faint or not is_clear)
        heard = _excerpt(pcm, learnt or [(0, len(pcm))])
    else:
        start, stop = part or (0, len(pcm))
        heard, is_faint = _excerpt(pcm, [(start, stop)]), False
        has_sound = level_dbfs(heard) > _SILENT_DBFS
        if kind == "event" and has_sound:
            has_sound = _holds_sound(sliceable_floats(pcm), (start, stop), is_file)
        learnt = [(start, min(stop, len(pcm)))] * has_sound
        length = f"{(min(stop, len(pcm)) - start) / RATE:.1f} s"
        description = (
            describe(sliceable_floats(pcm), part) if kind == "event" else f"{length}, {level_dbfs(heard):.0f} dB"
        )
    return Take(
        kind=kind,
        pcm=pcm,
        learnt=learnt,
        description=description if learnt else f"{len(pcm) / RATE:.1f} s of nothing",
        problem=_EMPTY_PART if part and not learnt else _problem(kind, heard, bool(learnt), is_file),
        part=part,
        is_file=is_file,
        is_faint=is_faint,
        ago_s=ago_s,
        heard_as=heard_as,
    )


def _find_event(samples: np.ndarray, is_file: bool) -> tuple[list[Part], str, bool]:
    """The learnt parts, their description, and whether they stand well above the rest."""
    learnt = find_parts(samples)
    is_whole = sum(stop - start for start, stop in learnt) > len(samples) - 2 * HOP
    if not learnt or (is_whole and not is_file and _is_steady(samples[:])):
        return [], "", False
    return learnt, describe(samples), _is_clear(samples, learnt)


def _holds_sound(samples: np.ndarray, part: Part, is_file: bool) -> bool:
    """Whether the user's part rises above the room, or is some of a sound that fills the audio around it."""
    first = max(0, part[0] - _COMPARED_S * RATE // 4)
    nearby, (start, stop) = samples[first : first + _COMPARED_S * RATE], (part[0] - first, part[1] - first)
    if rises_above_room(nearby, (start, stop)):
        return True
    return any(a <= (start + min(stop, len(nearby))) / 2 < b for a, b in _find_event(nearby, is_file)[0])


def _is_clear(samples: np.ndarray, parts: list[Part]) -> bool:
    """A long take is judged by the stretch around its first part, which bounds the memory."""
    length = _COMPARED_S * RATE
    first = max(0, min(parts[0][0] - length // 2, len(samples) - length))
    nearby = [(start - first, stop - first) for start, stop in parts if start < first + length]
    return bool(clear_sounds(samples[first : first + length], nearby))


def _problem(kind: TakeKind, heard: np.ndarray, has_sound: bool, is_file: bool) -> str | None:
    if not has_sound and level_dbfs(heard) <= _SILENT_DBFS:
        remedy = (
            "Choose a file with sound in it." if is_file else "Check that the microphone is not muted or unplugged."
        )
        return f"It is silent. {remedy}"
    if not has_sound:
        remedy = "Record it" if is_file else "Make it after the recording has begun, or"
        return f"No sound stands out from the room. {remedy} nearer to the microphone."
    if clipped_share(heard) > _CLIPPED_SHARE:
        remedy = "Record it again from" if is_file else "Lower the microphone's level on the Pi, or move it"
        return f"It is clipped. {remedy} further away."
    if kind == "scene":
        from ...models.scenes.estimation import usable_hops  # here, since its kernels take memory

        try:
            usable_hops(heard)
        except RecordingError as error:
            return str(error)
    return None


def _excerpt(pcm: Pcm, spans: list[Part]) -> np.ndarray:
    """The spans joined, as floats. Of long ones only evenly spread seconds, which bounds the memory."""
    seconds = [(at, min(at + RATE, stop)) for start, stop in spans for at in range(start, stop, RATE)]
    chosen = seconds[:: 1 + len(seconds) // (_EXCERPT_S + 1)]
    return to_float(np.concatenate([pcm[:0], *(pcm[start:stop] for start, stop in chosen)]))


def _is_steady(samples: np.ndarray) -> bool:
    # Differences take out the rumble, whose level varies by itself.
    levels = [level_dbfs(np.diff(part)) for part in np.array_split(samples, max(1, len(samples) // HOP))]
    return max(levels) - min(levels) < _STEADY_DB
