"""What the user asks to be taught. Each path is a file, a folder or a glob."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True, kw_only=True)
class EventLesson:
    examples: tuple[Path, ...]
    counter_examples: tuple[Path, ...] = ()
    sensitivity: float = 0.5
    cooldown_s: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class SceneLesson:
    examples: tuple[Path, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Lessons:
    events: Mapping[str, EventLesson] = field(default_factory=dict)
    scenes: Mapping[str, SceneLesson] = field(default_factory=dict)
    background: tuple[Path, ...] = ()
    encoders: tuple[str | Path, ...] = ("builtin",)
