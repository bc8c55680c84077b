"""A simulated household: its takes and half an hour of its sounds, as the views see them."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...errors import RecordingError
from ...kernels.spectrum import power_spectrum
from ...kernels.timing import RATE, TICK
from ...models.events.encoding.front_end import Features, FrontEnd
from ...models.events.encoding.views import Views, ViewStream
from ...models.events.learning.examples import ExampleFeatures, background_features, take_features
from ..acoustics import Acoustics
from .rendering import CONDITIONS, House
from .sounds import Sounds

_SOUNDS_A_SECTION = 8
NOBODY, LOOK_ALIKE = -1, -2


@dataclass(frozen=True)
class Span:
    start: float  # in ticks
    stop: float
    target: int  # or NOBODY, or LOOK_ALIKE
    family: str


@dataclass(frozen=True)
class Section:
    condition: str
    features: Features  # without its audio and spectra
    rows: np.ndarray  # (n_ticks, n_features), float16; zeros where nothing sounds
    first_width: int
    spans: list[Span]

    def first_stage(self, ticks: np.ndarray) -> np.ndarray:
        return self.rows[ticks, : self.first_width].astype(np.float32)

    def second_stage(self, ticks: np.ndarray) -> np.ndarray:
        return self.rows[ticks, self.first_width :].astype(np.float32)


@dataclass(frozen=True)
class Enrolled:
    group: str
    family: str
    takes: list[ExampleFeatures]


@dataclass(frozen=True)
class Household:
    taught: list[Enrolled]
    background: list[ExampleFeatures]
    sections: list[Section]


def _section(audio: np.ndarray, condition: str, spans: list[Span], views: Views) -> Section:
    audio = audio[: len(audio) // TICK * TICK]
    features, stream = FrontEnd().push(audio, power_spectrum(audio)), ViewStream(views)
    stream.push(features)
    awake = features.awake.copy()
    for span in spans:  # as an open event would keep it
        awake[int(span.start) + 1 : int(span.stop) + 4] = True
    rows = np.zeros((len(awake), views.columns[-1].stop), np.float16)
    rows[awake] = stream.rows(np.flatnonzero(awake))
    nothing = np.empty(0)
    return Section(
        condition, replace(features, samples=nothing, power=nothing, bands=nothing), rows, views.first_width, spans
    )


def simulate(sounds: Sounds, acoustics: Acoustics, views: Views, n_distractors: int) -> Household:
    rng = acoustics.rng
    house, targets, taught = House(sounds, acoustics), sounds.targets(rng), []
    for target in targets:
        taught.append(Enrolled(target.group, target.family, []))
        for sound in target.takes:
            with suppress(RecordingError):
                taught[-1].takes.append(take_features(house.take(sound), views))
    background = [background_features(house.bed(15 * RATE, -48), views) for _ in range(rng.choice([0, 0, 4]))]

    distractors = [sounds.distractor(rng) for _ in range(n_distractors)]
    played = [
        (NOBODY, clip.type if clip.type in ("speech", "music") else clip.family, clip.samples) for clip in distractors
    ]
    for k, target in enumerate(targets):
        played += [(k, target.family, samples) for samples in target.occurrences]
        played += [(LOOK_ALIKE, "", samples) for samples in target.look_alikes]
    sections = []
    for numbers in np.array_split(rng.permutation(len(played)), len(played) // _SOUNDS_A_SECTION):
        condition = str(rng.choice(list(CONDITIONS), p=list(CONDITIONS.values())))
        audio, times = house.section([played[k][2] for k in numbers], condition)
        spans = [Span(*(time / TICK), *played[k][:2]) for k, time in zip(numbers, times, strict=True)]
        sections.append(_section(audio, condition, spans, views))
    evening = house.television(n_distractors * RATE, -35) + house.bed(n_distractors * RATE, -55)
    sections.append(_section(evening, "tv", [], views))
    return Household(taught, background, sections)
