"""A question as the user is shown it. Importing this is free."""

from dataclasses import dataclass
from typing import NamedTuple

GONE = "That question has been answered, or a better one has taken its place."


class Moment(NamedTuple):
    """Where and when a sound was heard."""

    source: str | None  # an input's name, or a file
    start_s: float  # on that source's time line
    end_s: float
    time: float = 0.0  # Unix time, if the source is live


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """With a `name` it is a check, "Was this NAME?". Without one, it is about a new sound that recurs."""

    id: str  # of a check on a detection, the detection's
    clips: tuple[str, ...]  # the ids of its audio, best first
    moments: tuple[Moment, ...]  # the latest, oldest first
    count: int = 1
    name: str | None = None
    confidence: float = 0.0
    was_detected: bool = False
    guess: str | None = None  # a label
