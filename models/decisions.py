"""What the stages decide. Times count the samples pushed since the stage was last reset."""

from dataclasses import dataclass
from typing import Literal

EndReason = Literal["ended", "input_lost", "reload", "stopped"]
UNKNOWN_SCENE = "unknown"


@dataclass(frozen=True, slots=True, kw_only=True)
class EventStart:
    name: str
    confidence: float
    at_sample: int
    decided_sample: int


@dataclass(frozen=True, slots=True, kw_only=True)
class EventEnd:
    name: str
    confidence: float  # the highest that the event reached
    at_sample: int
    decided_sample: int
    duration_samples: int
    reason: EndReason


@dataclass(frozen=True, slots=True, kw_only=True)
class SceneChange:
    name: str  # UNKNOWN_SCENE when nothing taught fits
    confidence: float
    at_sample: int
    decided_sample: int


Decision = EventStart | EventEnd | SceneChange
