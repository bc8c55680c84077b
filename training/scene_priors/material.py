"""The recordings that the scene priors may learn from, grouped by kind."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...audio.decoding import read_recording
from ...kernels.timing import FRAME, RATE
from ...models.scenes.features import RIPPLES, hops_of
from ...store.sounds.recordings import find_recordings
from ..sources import esc50_rows, index_rows

Kind = list[np.ndarray]  # different recordings of one kind of sound

_SHORTEST = RATE  # of a recording; each half of it is used alone
_LEAST_FAMILY_S = 6
_LEAST_TONAL_SHARE = 0.65  # the other families are mostly instruments and synthesisers


@dataclass(frozen=True)
class Material:
    ambiences: list[Kind]  # one long background each
    classes: list[Kind]  # ESC-50's, speech and music: many sources each
    families: list[Kind]  # a few takes of one object or machine each
    talk: Kind  # one speaker each


def read_material(data: Path) -> Material:
    """Of ESC-50, only the training split's freely licensed clips."""
    sources: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for row in sorted(esc50_rows(data / "esc50"), key=lambda row: row["file"]):
        sources[row["class"]][row["source"]].append(data / "esc50" / row["file"])
    rows = index_rows(data / "open")

    def files(wanted: list[dict[str, str]]) -> list[list[Path]]:
        return [[data / "open" / row["file"]] for row in wanted]

    ambiences = [[path] for path in find_recordings([data / "ambience/train"])]
    ambiences += files([row for row in rows if row["type"] == "ambience"])
    classes = [list(kind.values()) for kind in sources.values()]
    classes.append(files([row for row in rows if row["type"] == "music"]))
    talk = files([row for row in rows if row["type"] == "speech"])
    by_family = defaultdict(list)
    for row in rows:
        if row["type"] == "sound" and float(row["seconds"]) * RATE >= _SHORTEST:
            by_family[row["family"]].append(row)
    families = [files(f) for f in by_family.values() if sum(float(row["seconds"]) for row in f) >= _LEAST_FAMILY_S]
    objects, speech = sorted(_read_kinds(families), key=_tonality), _read_kinds([talk])
    return Material(
        ambiences=_read_kinds([[paths] for paths in ambiences]),
        classes=_read_kinds(classes) + speech,
        families=objects[: round(len(objects) * _LEAST_TONAL_SHARE)],
        talk=speech[0] if speech else [],
    )


def _tonality(kind: Kind) -> float:
    return float(np.linalg.norm(hops_of(np.resize(kind[0], 4 * RATE)).features[:, RIPPLES].mean(0)))


def _read_kinds(kinds: list[list[list[Path]]]) -> list[Kind]:
    read = ([_joined(paths) for paths in kind] for kind in kinds)
    return [kept for kind in read if (kept := [samples for samples in kind if len(samples) >= _SHORTEST])]


def _joined(paths: list[Path]) -> np.ndarray:
    """The files of one recording, without digital silence, at unit power."""
    samples = np.concatenate([read_recording(path) for path in paths])
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    power = np.square(frames).mean(1)
    return frames[power > power.max() * 1e-7].ravel() / np.sqrt(power.mean() + np.float32(1e-20))
