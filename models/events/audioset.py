"""The labels that an event may have in place of takes, and what people call them. Importing this is free."""

import difflib
import re
from pathlib import Path
from typing import NamedTuple

from ...errors import ConfigError

SMOKE_ALARM, CO_ALARM = "Smoke detector, smoke alarm", "Carbon monoxide alarm"
# YAMNet's outputs, in its order, and then the one label that AudioSet lacks.
LABELS = (*(Path(__file__).parents[1] / "builtin" / "labels.txt").read_text("utf-8").splitlines(), CO_ALARM)
_BY_FOLDED_NAME = {label.casefold(): label for label in LABELS}
_FILLERS = {"a", "an", "the", "my", "of", "at", "on", "is", "or", "and", "someone", "sound", "noise"}


class Household(NamedTuple):
    name: str  # for a class that has only this label
    words: str = ""  # what else people call it, with commas between
    kin: str = ""  # one sound starts only one of the labels that share this
    same: tuple[str, ...] = ()  # labels that mean the same, and are scored as this one


HOUSEHOLD = {
    SMOKE_ALARM: Household("smoke alarm", "fire, heat detector, siren", "tone", ("Fire alarm",)),
    CO_ALARM: Household("carbon monoxide alarm", "co alarm, co detector, carbon monoxide detector, gas alarm", "tone"),
    "Baby cry, infant cry": Household("baby cry", "child crying, newborn, toddler", "voice"),
    "Dog": Household("dog", "dog barking, puppy, woof", "voice", ("Bark", "Bow-wow")),
    "Cat": Household("cat", "cat meowing, kitten, miaow", "voice", ("Meow",)),
    "Doorbell": Household("doorbell", "door bell ringing, front door chime, buzzer, visitor", "tone", ("Ding-dong",)),
    "Knock": Household("knock", "knocking at the front door, visitor", "impact"),
    "Glass": Household("glass break", "broken glass, window smashing, burglar, break in", "impact", ("Shatter",)),
    "Telephone bell ringing": Household("telephone", "phone ringing, phone call, landline", "tone"),
    "Alarm clock": Household("alarm clock", "timer, wake up", "tone"),
    "Water tap, faucet": Household("running water", "tap left running, water leak, sink, shower, bath, flood", "noise"),
    "Drip": Household("drip", "dripping tap, dripping faucet, water leak, water drops", "impact"),
    "Toilet flush": Household("toilet flush", "loo, wc, bathroom", "noise"),
    "Cough": Household("cough", "", "voice"),
    "Sneeze": Household("sneeze", "", "voice"),
    "Snoring": Household("snoring", "snore, sleep", "voice"),
    "Laughter": Household("laughter", "laughing", "voice"),
    "Screaming": Household("scream", "shouting, yelling, help", "voice"),
    "Speech": Household("speech", "people talking, voices, speaking, conversation", "voice"),
    "Music": Household("music", "song, radio", "tone"),
    "Vacuum cleaner": Household("vacuum cleaner", "hoover", "noise"),
    "Blender": Household("blender", "mixer, food processor", "noise"),
    "Dishes, pots, and pans": Household("dishes", "plates, cutlery, washing up", "impact"),
    "Slam": Household("door slam", "door closing, door shutting, door banging", "impact"),
    "Keys jangling": Household("keys", "keys dropped", "impact"),
    "Walk, footsteps": Household("footsteps", "steps", "impact"),
    "Clapping": Household("clapping", "applause", "impact"),
    "Typing": Household("typing", "computer keyboard", "impact", ("Computer keyboard",)),
    "Toothbrush": Household("toothbrush", "brushing teeth", "noise"),
    "Vehicle horn, car horn, honking": Household("car horn", "", "tone"),
    "Siren": Household("siren", "police, ambulance, fire engine", "tone"),
    "Bird": Household("bird", "birds singing, birdsong, chirping"),
    "Rain": Household("rain", "", "noise"),
    "Thunder": Household("thunder", "storm", "", ("Thunderstorm",)),
}
BACKGROUNDS = "Speech", "Music"  # other sounds come during these, so they keep none of their kin from starting
SCORED_AS = {same: label for label, household in HOUSEHOLD.items() for same in (label, *household.same)}


def _stems(text: str) -> set[str]:
    """The same for bark, barks and barking."""
    words = (word for word in re.findall(r"\w+", text.casefold()) if word not in _FILLERS)
    return {re.sub(r"(.)\1$", r"\1", re.sub(r"(?<=...)(ing|e?[sd]|e|ies|y)$", "", word)) for word in words}


def search_labels(text: str) -> list[str]:
    """The labels that answer to every word, or else to words that are spelt nearly so. Household ones come first."""
    known = {label: _stems(f"{label} {one.name} {one.words} {' '.join(one.same)}") for label, one in HOUSEHOLD.items()}
    known |= {label: _stems(label) for label in sorted(LABELS, key=str.lower) if label not in known}
    wanted, part = _stems(text), " ".join(text.casefold().split())
    if found := [label for label, stems in known.items() if wanted and wanted <= stems]:
        return found
    vocabulary = set[str]().union(*known.values())
    near = [{stem} & vocabulary or set(difflib.get_close_matches(stem, vocabulary, 2, 0.85)) for stem in wanted]
    return [
        label
        for label, stems in known.items()
        if part in label.casefold() or (near and all(stems & spellings for spellings in near))
    ]


def resolve_label(name: str) -> str:
    """The label as it is spelt in LABELS."""
    folded = " ".join(name.casefold().split())
    if folded in _BY_FOLDED_NAME:
        return _BY_FOLDED_NAME[folded]
    spelt_nearly_so = [_BY_FOLDED_NAME[one] for one in difflib.get_close_matches(folded, _BY_FOLDED_NAME, cutoff=0.7)]
    suggestions = " or ".join(map(repr, (search_labels(name)[:4] or spelt_nearly_so) if folded else []))
    advice = f"Did you mean {suggestions}? " if suggestions else ""
    raise ConfigError(f"{name!r} is not a label. {advice}`earmark labels` lists them.")


def class_name_for(label: str) -> str:
    if label in HOUSEHOLD:
        return HOUSEHOLD[label].name
    return re.split("[,(]", label)[0].strip().lower()
