"""A simulated household: its takes and half an hour of its sounds, as the views see them."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...errors import RecordingError
from ...kernels.products import unit_rows
from ...kernels.spectrum import power_spectrum
from ...kernels.timing import RATE, TICK
from ...models.events.encoding.front_end import Features, FrontEnd
from ...models.events.encoding.views import Views, ViewStream
from ...models.events.learning.examples import ExampleFeatures, background_features, take_features
from .rendering import CONDITIONS, House
from .sounds import MAKER_NAMES, Sounds

_SOUNDS_A_SECTION = 8
_SHIFT, _MIXED = 0.7, 12  # the offset's length, and how many of the bank's rows make its direction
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
    spans: list[Span]


@dataclass(frozen=True)
class Enrolled:
    group: str
    family: str
    takes: list[ExampleFeatures]

    @property
    def is_known(self) -> bool:
        """Whether the encoder was trained to hear its takes as alike."""
        return self.group != "device" and self.family not in MAKER_NAMES


@dataclass(frozen=True)
class Household:
    taught: list[Enrolled]
    background: list[ExampleFeatures]
    sections: list[Section]
    heard: frozenset[str]  # the families and sources that its bank must not hold


def _section(audio: np.ndarray, condition: str, spans: list[Span], views: Views) -> Section:
    audio = audio[: len(audio) // TICK * TICK]
    features, stream = FrontEnd().push(audio, power_spectrum(audio)), ViewStream(views)
    stream.push(features)
    awake = features.awake.copy()
    for span in spans:  # as an open event would keep it
        awake[int(span.start) + 1 : int(span.stop) + 2] = True
    rows = np.zeros((len(awake), views.columns[-1].stop), np.float16)
    rows[awake] = stream.rows(np.flatnonzero(awake))
    nothing = np.empty(0)
    return Section(
        condition, replace(features, samples=nothing, power=nothing, bands=nothing, awake=awake), rows, spans
    )


def simulate(sounds: Sounds, views: Views, seed: int, n_distractors: int) -> Household:
    rng = np.random.default_rng(seed)
    house, targets, taught = House(sounds, rng), sounds.targets(rng), []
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

    heard = {target.family for target in targets}
    heard |= {clip.source if clip.type == "esc50" else clip.family for clip in distractors}
    return Household(taught, background, sections, frozenset(heard - {""}))


def with_domain_shift(household: Household, views: Views, seed: int) -> Household:
    """The encoder was trained on the recorded families, and so hears them as more alike than a stranger's sounds.

    Each of their recordings gets a random offset in the built-in views, or the calibrators would trust those too far.
    """
    rng = np.random.default_rng(seed)

    def offset(rows: np.ndarray) -> np.ndarray:
        rows = rows.astype(np.float32)
        for columns, bank in zip(views.columns[: views.pitch], views.banks, strict=False):
            direction = unit_rows(rng.normal(size=_MIXED) @ bank.rows(rng.integers(len(bank.codes), size=_MIXED)))
            rows[:, columns] = unit_rows(rows[:, columns] + _SHIFT * direction)
        return rows.astype(np.float16)

    taught = [
        replace(one, takes=[replace(take, rows=offset(take.rows)) for take in one.takes]) if one.is_known else one
        for one in household.taught
    ]
    sections = [replace(section, rows=section.rows.copy()) for section in household.sections]
    for section in sections:
        for span in (span for span in section.spans if span.target >= 0 and taught[span.target].is_known):
            ticks = slice(int(span.start), int(span.stop) + 3)
            section.rows[ticks] = offset(section.rows[ticks])
    return replace(household, taught=taught, sections=sections)
