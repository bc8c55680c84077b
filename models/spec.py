"""What the user asks to be taught. Each path is a file, a folder or a glob."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True, kw_only=True)
class EventSpec:
    examples: tuple[Path, ...] = ()  # may be empty if there are labels
    counter_examples: tuple[Path, ...] = ()
    labels: tuple[str, ...] = ()  # AudioSet's names, in its own spelling
    sensitivity: float = 0.5
    cooldown_s: float = 0.0
    inputs: tuple[str, ...] = ()  # empty means all
    enabled: bool = True  # if not, it is learnt but not listened for


@dataclass(frozen=True, slots=True, kw_only=True)
class SceneSpec:
    examples: tuple[Path, ...]
    inputs: tuple[str, ...] = ()  # empty means all
    enabled: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class EnrolmentSpec:
    events: Mapping[str, EventSpec] = field(default_factory=dict)
    scenes: Mapping[str, SceneSpec] = field(default_factory=dict)
    background: tuple[Path, ...] = ()
    encoders: tuple[str | Path, ...] | None = None  # None means the built-in one, and YAMNet if its file is intact
    yamnet: Path | None = None  # where its file would be

    @property
    def classes(self) -> dict[str, EventSpec | SceneSpec]:
        return {**self.events, **self.scenes}
