"""What a program gives to `earmark.Detector`, checked and turned into an enrolment's spec."""

import glob
import os
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from .audio.arrays import ArrayConverter
from .audio.decoding import MAX_EXAMPLE_S
from .errors import ConfigError, RecordingError
from .kernels.timing import RATE
from .models.events.audioset import resolve_label
from .models.spec import EnrolmentSpec, EventSpec, SceneSpec
from .store.config.classes import MAX_CLASSES, MAX_COOLDOWN_S
from .store.config.values import class_name
from .store.enrolment.features import MAX_BACKGROUND_S
from .store.yamnet_file import yamnet_path

File: TypeAlias = str | os.PathLike[str]
Recording: TypeAlias = File | tuple[ArrayLike, float]
Recordings: TypeAlias = Recording | Iterable[Recording]


class EventOptions(TypedDict, total=False):
    examples: Recordings
    counter_examples: Recordings
    label: str | list[str]
    sensitivity: float
    cooldown_s: float
    enabled: bool


def spec_from_arguments(
    events: Mapping[str, Any], scenes: Mapping[str, Any], background: Recordings, encoders: File | list[File] | None
) -> tuple[EnrolmentSpec, dict[Path, np.ndarray]]:
    """Also gives the arrays, as 16 kHz mono, by the path that stands for each in the spec."""
    if not isinstance(events, Mapping) or not isinstance(scenes, Mapping) or not (events or scenes):
        raise ConfigError('Name at least one class: Detector(events={"doorbell": ["bell.wav"]}).')
    _check_names([*events, *scenes])
    arrays: dict[Path, np.ndarray] = {}
    folders = [encoders] if isinstance(encoders, str | os.PathLike) else encoders
    spec = EnrolmentSpec(
        events={name: _event(name, given, arrays) for name, given in events.items()},
        scenes={name: SceneSpec(examples=_paths(name, given, arrays, MAX_EXAMPLE_S)) for name, given in scenes.items()},
        background=_paths("the background", background, arrays, MAX_BACKGROUND_S),
        encoders=tuple("builtin" if one == "builtin" else Path(one) for one in folders) if folders else None,
        yamnet=yamnet_path(),
    )
    return spec, arrays


def _check_names(names: list[Any]) -> None:
    if len(names) > MAX_CLASSES:
        raise ConfigError(f"There are more classes than the limit of {MAX_CLASSES}. Remove some.")
    taken = set()
    for name in names:
        try:
            folded = class_name(name).casefold()
        except (ValueError, TypeError, AttributeError) as error:
            raise ConfigError(f"{name!r} is not a class name: {error}") from None
        if folded in taken:
            raise ConfigError(f"Two classes are named {name!r}, ignoring case. Rename one of them.")
        taken.add(folded)


def _event(name: str, given: Any, arrays: dict[Path, np.ndarray]) -> EventSpec:
    options = given if isinstance(given, Mapping) else {"examples": given}
    if unknown := [key for key in options if key not in EventOptions.__annotations__]:
        raise ConfigError(f"{name}: {unknown[0]!r} is not one of {', '.join(EventOptions.__annotations__)}.")
    numbers = {}
    for key, highest in (("sensitivity", 1), ("cooldown_s", MAX_COOLDOWN_S)):
        if (
            not isinstance(value := options.get(key, getattr(EventSpec(), key)), Real)
            or not 0 <= float(value) <= highest
        ):
            raise ConfigError(f"{name}: {key} must be a number from 0 to {highest}, not {value!r}.")
        numbers[key] = float(value)
    labels = options.get("label", [])
    return EventSpec(
        examples=_paths(name, options.get("examples", ()), arrays, MAX_EXAMPLE_S),
        counter_examples=_paths(f"not {name}", options.get("counter_examples", ()), arrays, MAX_BACKGROUND_S),
        labels=tuple(resolve_label(str(label)) for label in (labels if isinstance(labels, list | tuple) else [labels])),
        sensitivity=numbers["sensitivity"],
        cooldown_s=numbers["cooldown_s"],
        enabled=bool(options.get("enabled", True)),
    )


def _paths(owner: str, given: Any, arrays: dict[Path, np.ndarray], max_s: float) -> tuple[Path, ...]:
    is_one = isinstance(given, str | os.PathLike | np.ndarray) or _is_pair(given) or not isinstance(given, Iterable)
    paths = []
    for number, one in enumerate([given] if is_one else given, 1):
        path = Path(f"<recording {number} of {owner}>")
        if isinstance(one, str | os.PathLike):
            path = Path(one).expanduser().absolute()
            if not glob.has_magic(str(path)) and not os.path.lexists(path):
                raise RecordingError(f"Nothing is at {path}. Check the path.")
        elif _is_pair(one):
            arrays[path] = _mono(path, one[0], one[1], max_s)
        else:
            raise RecordingError(f"{path} must be a path, or a pair of an array and its rate: (samples, 48000).")
        paths.append(path)
    return tuple(paths)


def _is_pair(given: Any) -> bool:
    return isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[1], Real)


def _mono(path: Path, samples: ArrayLike, rate: float, max_s: float) -> np.ndarray:
    try:
        converter = ArrayConverter(rate)
        mono = np.concatenate([converter.push(samples), converter.flush()])
    except RecordingError as error:
        raise RecordingError(f"{path}: {error}") from None
    if not 0 < len(mono) <= max_s * RATE:
        raise RecordingError(f"{path} must hold some samples, and at most {max_s / 60:g} minutes of them.")
    return mono
