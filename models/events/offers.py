"""The labels as they are offered to people, with what `benchmarks/labels.py` has measured."""

from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

from .audioset import CO_ALARM, HOUSEHOLD, SCORED_AS, SMOKE_ALARM, class_name_for, search_labels

FIGURES = Path(__file__).parents[1] / "builtin" / "label-figures.json"
_LEAST_FOUND, _MOST_FALSE_ALARMS, _FEWEST_CLIPS = 0.7, 3, 5
_STARTERS = SMOKE_ALARM, CO_ALARM, "Baby cry, infant cry", "Dog", "Doorbell", "Knock", "Glass", "Telephone bell ringing"


class Figures(msgspec.Struct, frozen=True):
    n_clips: int
    is_synthesised: bool
    found: float  # at the default sensitivity
    false_alarms_per_hour: float  # of other sounds, one after another
    found_at_one_false_alarm: float


class Offer(msgspec.Struct, frozen=True):
    label: str
    name: str  # for a new class
    state: Literal["ready", "needs takes", "not measured"]
    summary: str
    figures: Figures | None


@cache
def _figures() -> dict[str, Figures]:
    return msgspec.json.decode(FIGURES.read_bytes(), type=dict[str, Figures])


def offer(label: str) -> Offer:
    name, figures = class_name_for(label), _figures().get(SCORED_AS.get(label, label))
    if figures is None:
        return Offer(label, name, "not measured", "not measured", None)
    clips = f"{figures.n_clips} {'synthesised alarms' if figures.is_synthesised else 'recordings'}"
    summary = f"finds {figures.found:.0%} of {clips}; false alarms an hour: {figures.false_alarms_per_hour:.1f}"
    is_ready = (
        min(figures.found, figures.found_at_one_false_alarm) >= _LEAST_FOUND
        and figures.false_alarms_per_hour <= _MOST_FALSE_ALARMS
        and figures.n_clips >= _FEWEST_CLIPS
    )
    return Offer(label, name, "ready" if is_ready else "needs takes", summary, figures)


def suggested() -> list[Offer]:
    """The measured labels, with those that are ready first."""
    offers = [offer(label) for label in HOUSEHOLD if label in _figures()]
    return sorted(offers, key=lambda one: one.state != "ready")


def search(text: str) -> list[Offer]:
    """For a sound in someone's own words. If none of these is ready, the advice is to record it."""
    return [offer(label) for label in search_labels(text)]


def starter_set() -> list[Offer]:
    """What most households want to be told of, as far as it is ready."""
    return [one for one in map(offer, _STARTERS) if one.state == "ready"]
