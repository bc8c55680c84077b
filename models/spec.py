"""What the user asks to be taught. Each path is a file, a folder or a glob."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True, kw_only=True)
class EventSpec:
    examples: tuple[Path, ...]
    counter_examples: tuple[Path, ...] = ()
    sensitivity: float = 0.5
    cooldown_s: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class SceneSpec:
    examples: tuple[Path, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class EnrolmentSpec:
    events: Mapping[str, EventSpec] = field(default_factory=dict)
    scenes: Mapping[str, SceneSpec] = field(default_factory=dict)
    background: tuple[Path, ...] = ()
    encoders: tuple[str | Path, ...] = ("builtin",)
