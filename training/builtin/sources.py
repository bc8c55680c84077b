"""The audio that the built-in encoder may learn from."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...audio.decoding import read_recording
from ...kernels.timing import RATE
from ..synthesis.speech import VOICES, speak

OPEN_LICENCES = ("CC0", "CC-BY")
_CLIP = 5 * RATE
_SENTENCES = (70, 70, 25)  # for each of VOICES; the last is slow to run


@dataclass(frozen=True)
class Clip:
    kind: str
    source: str  # clips of one source are the same thing heard again
    samples: np.ndarray


def esc50_rows(folder: Path) -> list[dict[str, str]]:
    """The clips that shipped weights may learn from."""
    with (folder / "index.csv").open(encoding="utf-8") as index:
        return [
            row for row in csv.DictReader(index) if row["split"] == "base-train" and row["licence"] in OPEN_LICENCES
        ]


def write_credits(data: Path, path: Path) -> None:
    """The recordings behind the ESC-50 clips that are learnt from, which CC-BY asks to be named."""
    recordings = sorted({(row["author"], row["licence"], row["url"]) for row in esc50_rows(data / "esc50")})
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("author", "licence", "url"), *recordings])


def ambiences(data: Path) -> dict[str, np.ndarray]:
    return {path.stem: read_recording(path) for path in sorted((data / "ambience/train").glob("*.ogg"))}


def _speech(run: Path) -> list[Clip]:
    cache = run / "speech.npz"
    if not cache.exists():
        rng = np.random.default_rng(0)
        spoken = {
            f"{v} {k}": samples
            for v, (voice, count) in enumerate(zip(VOICES, _SENTENCES, strict=True))
            for k, samples in enumerate(speak(voice, count, rng))
        }
        np.savez(cache, allow_pickle=False, **spoken)
    return [Clip("speech", f"voice {name.split()[0]}", samples) for name, samples in np.load(cache).items()]


def recorded_clips(data: Path, run: Path) -> Iterator[Clip]:
    """Every clip that is not made by `synthesise`. Speech is kept in `run`, since it is slow to make."""
    for row in esc50_rows(data / "esc50"):
        yield Clip(row["class"], row["source"], read_recording(data / "esc50" / row["file"]))
    for name, samples in ambiences(data).items():
        for start in range(0, min(len(samples) - RATE, 12 * _CLIP), _CLIP):
            yield Clip(name, name, samples[start : start + _CLIP])
    yield from _speech(run)
