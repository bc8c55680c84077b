"""The names of AudioSet's classes, which an event may have in place of takes. Importing this is free."""

import difflib
from pathlib import Path

from ...errors import ConfigError

LABELS = tuple((Path(__file__).parents[1] / "builtin" / "labels.txt").read_text("utf-8").splitlines())
_BY_FOLDED_NAME = {label.casefold(): label for label in LABELS}

# The labels to offer first, each with the share of its sounds found, or None if that was not measured.
# docs/accuracy.md has the method.
HOUSEHOLD: dict[str, float | None] = {
    "Dog": 0.78,
    "Cat": None,
    "Baby cry, infant cry": 0.71,
    "Glass": None,
    "Smoke detector, smoke alarm": None,
    "Doorbell": None,
    "Knock": 0.16,
    "Cough": None,
    "Sneeze": None,
    "Snoring": None,
    "Laughter": None,
    "Screaming": None,
    "Speech": None,
    "Music": None,
    "Water tap, faucet": None,
    "Drip": 0.16,
    "Toilet flush": None,
    "Vacuum cleaner": None,
    "Microwave oven": None,
    "Alarm clock": None,
    "Telephone bell ringing": None,
    "Vehicle horn, car horn, honking": None,
    "Siren": None,
    "Thunder": None,
    "Rain": None,
}


def resolve_label(name: str) -> str:
    """The label as AudioSet spells it."""
    folded = " ".join(name.casefold().split())
    if folded in _BY_FOLDED_NAME:
        return _BY_FOLDED_NAME[folded]
    # Many labels are lists of synonyms, of which people type one.
    synonyms = {part: label for key, label in reversed(_BY_FOLDED_NAME.items()) for part in (*key.split(", "), key)}
    close = [synonyms[part] for part in difflib.get_close_matches(folded, synonyms, 3, 0.7)]
    close += [label for key, label in _BY_FOLDED_NAME.items() if folded and folded in key]
    suggestions = " or ".join(map(repr, list(dict.fromkeys(close))[:4]))
    advice = f"Did you mean {suggestions}? " if suggestions else ""
    raise ConfigError(f"{name!r} is not a label. {advice}`earmark labels` lists them.")
