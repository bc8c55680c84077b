"""Teaching a household's classes, and recording what the calibrators read while its sounds play."""

from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...kernels.timing import RATE, TICK
from ...models.events.encoding.bank import Bank
from ...models.events.encoding.views import Views
from ...models.events.learning.fitting import fit_event
from ...models.events.listening.calibrators import Calibrators
from ...models.events.listening.context import context
from ...models.events.listening.scoring import Cascade
from ...models.events.model import EventModel
from .households import Household, Section
from .sounds import words

NEGATIVE, UNJUDGED = -1, -2
MACHINES = "device", "two sounds"  # the groups whose sounds repeat exactly
_ECHO_TICKS = 4  # after a sound, its scores linger in the window and in the calibrator's past
# ESC-50's classes as a user would name them. Birds, frogs, talk and music are left out: the beds hold them unlabelled.
_LABELS = {
    "breathing": ["Breathing"], "brushing_teeth": ["Toothbrush"], "chainsaw": ["Chainsaw"],
    "clapping": ["Applause", "Clapping"], "clock_tick": ["Tick", "Tick-tock"],
    "cow": ["Cattle, bovinae"], "crickets": ["Cricket"], "crow": ["Crow"], "door_wood_creaks": ["Creak", "Squeak"],
    "engine": ["Engine"], "fireworks": ["Fireworks"], "footsteps": ["Walk, footsteps"],
    "helicopter": ["Helicopter"], "hen": ["Chicken, rooster"], "keyboard_typing": ["Typing", "Computer keyboard"],
    "laughing": ["Laughter"], "pig": ["Pig", "Oink"], "rain": ["Rain"], "sheep": ["Sheep"], "thunderstorm": ["Thunder"],
    "toilet_flush": ["Toilet flush"], "train": ["Train"], "vacuum_cleaner": ["Vacuum cleaner"], "wind": ["Wind"],
}  # fmt: skip


@dataclass(frozen=True)
class Class:
    group: str
    families: tuple[str, ...]
    targets: tuple[int, ...]  # those whose sounds it must find; if none, any of its family
    model: EventModel


@dataclass(frozen=True)
class Trial:
    """One set of classes in one household. A class has a row of inputs for each of its heads or labels."""

    groups: list[str]  # of each class
    classes: np.ndarray  # (n_rows,)
    inputs: np.ndarray  # (n_ticks, n_rows, n_inputs), float16; zeros where nothing sounds
    awake: np.ndarray  # (n_ticks,)
    asked: np.ndarray  # (n_ticks,): whether YAMNet ran
    truth: np.ndarray  # (n_ticks, n_classes): the number of an occurrence, NEGATIVE or UNJUDGED
    ages_s: np.ndarray  # (n_ticks, n_classes): since that occurrence began; negative once it is over
    conditions: np.ndarray  # (n_ticks,)


def without_its_sounds(views: Views, household: Household, bank_clips: Sequence[Sequence[str]]) -> Views:
    """In a real house, no sound is in the bank."""
    keep = np.array([household.heard.isdisjoint(names) for names in bank_clips])[views.banks[0].sounds]
    own = copy(views)
    own.banks = [Bank(bank.codes[keep], bank.sounds[keep], k != views.pitch) for k, bank in enumerate(views.banks)]
    return own


def teach(household: Household, views: Views, seed: int) -> list[list[Class]]:
    """Its classes from five takes, from one, from another one, and from a few; there, some hold two sounds."""
    rng, taught = np.random.default_rng(seed), household.taught

    def learn(group: str, *parts: tuple[int, slice]) -> Iterator[Class]:
        if takes := [take for k, chosen in parts for take in taught[k].takes[chosen]]:
            model = fit_event(takes, (), household.background, views)
            yield Class(group, tuple(taught[k].family for k, _ in parts), tuple(k for k, _ in parts), model)

    sets = [
        [made for k, one in enumerate(taught) for made in learn(f"{one.group} {name}", (k, chosen))]
        for name, chosen in (("5", slice(5)), ("1", slice(1)), ("1", slice(-1, None)))
    ]
    few = [made for k, one in enumerate(taught) for made in learn(f"{one.group} few", (k, slice(rng.integers(2, 4))))]
    pairs = (learn("two sounds", (k, slice(3)), (k + 1, slice(rng.integers(1, 3)))) for k in range(0, 6, 2))
    return [*sets, few + [made for pair in pairs for made in pair]]


def labelled(views: Views) -> list[Class]:
    return [Class("label", (name,), (), fit_event((), (), (), views, labels)) for name, labels in _LABELS.items()]


def _truth(section: Section, one: Class, first_number: int, rivals: Collection[int]) -> tuple[np.ndarray, np.ndarray]:
    ends = np.arange(len(section.rows)) + 1.0
    truth, ages_s = np.full(len(ends), NEGATIVE), np.zeros(len(ends))
    own_words = frozenset().union(*map(words, one.families)) - {""}
    for number, span in enumerate(section.spans, first_number):
        is_own = span.target in one.targets if one.targets else span.family in one.families
        if is_own or own_words & words(span.family) or span.target in rivals:
            truth[(ends > span.start) & (ends < span.stop + _ECHO_TICKS) & (truth == NEGATIVE)] = UNJUDGED
        if is_own:
            during = (ends > span.start) & (ends < span.stop + 2)
            truth[during] = number
            ages_s[during] = np.where(ends > span.stop, -1, 1)[during] * (ends[during] - span.start) * TICK / RATE
    return truth, ages_s


def run_trial(household: Household, classes: Sequence[Class], views: Views, calibrators: Calibrators) -> Trial:
    """Through the cascade that listening uses."""
    models = [one.model for one in classes]
    cascade, bands = Cascade(models, views, calibrators), np.array([model.bands for model in models])
    scorer, width = cascade.heads or cascade.labels, views.first_width
    assert scorer
    thresholds, is_open = np.zeros(len(models), np.float32), np.zeros(len(models), np.bool_)
    # The arbiter gives these sounds to their own classes, which seldom miss them.
    rivals = [k for k, one in enumerate(household.taught) if one.group != "kind" and cascade.heads]
    parts, n_spans = [], 0
    for section in household.sections:
        rows, facts = section.rows.astype(np.float32), context(section.features, bands)
        scores = cascade.heads.first_scores(rows[:, :width]) if cascade.heads else rows[:, :0]
        inputs, asked = np.zeros((len(rows), *scorer.inputs.shape), np.float16), np.zeros(len(rows), np.bool_)
        cascade.rest()
        for tick, is_awake in enumerate(section.features.awake.tolist()):
            if is_awake:
                cascade.step(
                    scores[tick], facts[tick], partial(np.copy, rows[tick : tick + 1, width:]), thresholds, is_open
                )
                inputs[tick], asked[tick] = scorer.inputs, cascade.asked
            else:
                cascade.rest()
        truth, ages_s = np.transpose([_truth(section, one, n_spans, rivals) for one in classes], (1, 2, 0))
        conditions = np.full(len(rows), section.condition)
        parts.append((inputs, section.features.awake, asked, truth.astype(np.int32), ages_s, conditions))
        n_spans += len(section.spans)
    return Trial([one.group for one in classes], scorer.classes, *map(np.concatenate, zip(*parts, strict=True)))
