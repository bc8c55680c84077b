"""The training sounds, played in rooms, as YAMNet hears them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...audio.level import at_level, frame_power
from ...kernels.timing import FRAME, RATE, TICK
from ...models.events.encoding.views import Views
from ...models.events.encoding.yamnet import N_LABELS, WINDOW
from ...models.events.learning.rooms import at_speed, room_tone, through_camera
from ..acoustics import Acoustics
from ..sources import Clip
from ..synthesis import MAKERS as GENERAL_MAKERS
from ..synthesis import synthesise
from ..synthesis.sampler import Sampler
from .makers import MAKERS, knock_on
from .recipes import RECIPES, mean_of

ROOM = "room"  # the family of plays with no sound
_LONGEST = 7 * RATE // 2
_FIRST_FAMILY = 3_000_000  # past those of the encoder, the bank and the rule
_TEST_AUDIO = re.compile("berklee/(glass_?break|doorbell|(ambient_)?police_?siren)")
_WOOD = re.compile("impactwood|impactplank|wood_hit|wood_hammer|hand_on_wood|wood_box|_wooden$|/thump|/thud")
_TRIES = 4  # of most synthesised sounds, the one that YAMNet knows best is kept


class Play(NamedTuple):
    family: str  # a synthesised one is "made/" and its maker's name, or "any/" if it is of no one kind
    has_talk: bool
    dry_logits: np.ndarray  # (N_LABELS,)
    rows: np.ndarray  # (n_ticks, n_features)


def dry_logits(samples: np.ndarray, views: Views) -> np.ndarray:
    """YAMNet's labels for the loudest window, with no room."""
    padded = np.pad(samples.astype(np.float32), WINDOW // 4 + max(0, WINDOW - len(samples)))
    first = min(max(0, int(frame_power(padded).argmax()) * FRAME - WINDOW // 3), len(padded) - WINDOW)
    return views.second_stage(padded[None, first : first + WINDOW])[0, -N_LABELS:]


def sounds(clips: Sequence[Clip], views: Views, rng: np.random.Generator, n_plays: int) -> Iterator[Clip]:
    """Every recording, more plays of those that a label learns from, and `n_plays` of each synthesised kind."""
    clips = [
        clip if clip.type in ("esc50", "sound") else replace(clip, family=f"{clip.type}/{clip.family}")
        for clip in clips
        if not _TEST_AUDIO.match(clip.family)
    ]
    for clip in clips:
        yield from [clip] * {"esc50": 2, "speech": int(rng.random() < 0.5)}.get(clip.type, 1)
    n_repeats = n_plays * 8 // 15
    for recipe in RECIPES.values():
        own = [clip for clip in clips if re.search(recipe.families, clip.family)]
        yield from (own[k % len(own)] for k in range(n_repeats if 0 < len(own) < n_repeats else 0))
    wood = [clip.samples for clip in clips if _WOOD.search(clip.family)]
    makers = [(maker.__name__, maker) for maker in MAKERS] + [("knock", lambda draw: knock_on(draw.pick(wood), draw))]
    for number, (name, maker) in enumerate(makers):
        members = sum(mean_of(one.members) for one in RECIPES.values() if re.search(one.families, f"made/{name}"))
        for k in range(n_plays):
            first = _FIRST_FAMILY + (number * n_plays + k) * _TRIES
            tries = [maker(Sampler(first + j, 0)) for j in range(_TRIES if k % 3 else 1)]
            yield Clip("sound", f"made/{name}", "", max(tries, key=lambda one: dry_logits(one, views) @ members))
    for family in range(_FIRST_FAMILY, _FIRST_FAMILY + 4 * n_plays):
        name = GENERAL_MAKERS[family % len(GENERAL_MAKERS)].__name__
        yield Clip("sound", f"any/{name}", "", synthesise(family, 0))
    yield from [Clip("sound", ROOM, "", np.zeros(RATE, np.float32))] * n_plays


class Player:
    def __init__(self, clips: Sequence[Clip], acoustics: Acoustics, views: Views) -> None:
        self._acoustics, self._rng, self._views = acoustics, acoustics.rng, views
        self._speech, self._music, ambiences = (
            [clip.samples for clip in clips if clip.type == kind] for kind in ("speech", "music", "ambience")
        )
        ambiences.sort(key=lambda samples: np.divide(*np.quantile(frame_power(samples), [0.99, 0.5]) + 1e-20))
        self._beds = [self._bed(ambiences[: max(1, len(ambiences) // 2)]) for _ in range(150)]

    def _bed(self, steady: Sequence[np.ndarray]) -> np.ndarray:
        bed = room_tone(8 * RATE, self._rng)
        if self._rng.random() < 0.6:
            ambience = at_speed(steady[int(self._rng.integers(len(steady)))], self._rng.uniform(0.4, 1))
            bed += 1.5 * at_level(np.resize(ambience, len(bed)), 0)
        return at_level(bed, 0)

    def play(self, clip: Clip) -> Play:
        rng, dry = self._rng, self._excerpt(clip.samples.astype(np.float32))
        dry = at_speed(dry, np.exp(rng.normal(0, 0.09)))
        if clip.type == "speech" and rng.random() < 0.6:
            dry = self._acoustics.talk(dry, [])
        wet = at_level(self._acoustics.in_a_room(dry)[: len(dry) + RATE // 4], rng.uniform(3, 30))
        audio = np.pad(wet, (WINDOW - int(rng.integers(1, TICK)), WINDOW - FRAME))
        audio += np.resize(np.roll(self._beds[rng.integers(len(self._beds))], rng.integers(RATE * 8)), len(audio))
        if has_talk := rng.random() < 0.12:
            talk = self._acoustics.talk(self._speech[rng.integers(len(self._speech))][: len(audio)], self._music)
            audio += at_level(np.resize(talk, len(audio)), 0) * wet.std() * rng.uniform(0.2, 0.9)
        audio = at_level(audio.astype(np.float32), -25)
        audio = through_camera(audio) if rng.random() < 0.06 else audio
        rows = self._views.second_stage(sliding_window_view(audio, WINDOW)[::TICK])
        return Play(clip.family, has_talk, dry_logits(dry, self._views), rows.astype(np.float16))

    def _excerpt(self, samples: np.ndarray) -> np.ndarray:
        """A few seconds round a loud moment, without silence at either end."""
        power = frame_power(samples) + 1e-20
        moment = self._rng.choice(np.flatnonzero(power >= power.max() / 4)) * FRAME
        first = max(0, min(moment - self._rng.integers(_LONGEST * 2 // 3), len(samples) - _LONGEST)) // FRAME
        loud = first + np.flatnonzero(power[first : first + _LONGEST // FRAME] >= power.max() / 1000)
        return samples[loud[0] * FRAME : (loud[-1] + 1) * FRAME]
