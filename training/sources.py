"""The recorded audio that shipped weights may learn from, and its credits."""

import csv
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar, cast

import numpy as np

from ..audio.decoding import read_recording
from ..kernels.timing import RATE
from ..models.events.encoding.yamnet import is_intact

OPEN_LICENCES = ("CC0", "CC-BY")
_LONGEST = 10 * RATE
_HELD_OUT_EVERY = 7

T = TypeVar("T")
ClipType = Literal["esc50", "sound", "speech", "music", "ambience"]


@dataclass(frozen=True)
class Clip:
    type: ClipType
    family: str  # an ESC-50 class, one object, one talker or one long recording
    source: str  # clips of one source are cut from the same recording
    samples: np.ndarray


def index_rows(folder: Path) -> list[dict[str, str]]:
    with (folder / "index.csv").open(encoding="utf-8") as index:
        return list(csv.DictReader(index))


def esc50_rows(folder: Path) -> list[dict[str, str]]:
    """The clips that shipped weights may learn from."""
    return [row for row in index_rows(folder) if row["split"] == "base-train" and row["licence"] in OPEN_LICENCES]


def write_credits(data: Path, path: Path) -> None:
    """The authors of all that is learnt from, whom CC-BY asks to be named."""
    rows = [*esc50_rows(data / "esc50"), *index_rows(data / "open")]
    rows += [row | {"author": row["url"].split("/")[3]} for row in index_rows(data / "rooms")]  # the page's owner
    authors = sorted({(row["author"], row["licence"], row["url"]) for row in rows})
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("author", "licence", "url"), *authors])


def yamnet_file(data: Path) -> Path:
    if not is_intact(path := data / "yamnet/yamnet.tflite"):
        raise SystemExit(f"{path} is missing or damaged. Copy the file that `earmark download` fetches there.")
    return path


def ambiences(data: Path) -> dict[str, np.ndarray]:
    return {path.stem: read_recording(path) for path in sorted((data / "ambience/train").glob("*.ogg"))}


def _recordings(data: Path) -> Iterator[Clip]:
    for row in esc50_rows(data / "esc50"):
        yield Clip("esc50", row["class"], row["source"], read_recording(data / "esc50" / row["file"]))
    for row in index_rows(data / "open"):
        yield Clip(cast(ClipType, row["type"]), row["family"], row["file"], read_recording(data / "open" / row["file"]))
    for name, samples in ambiences(data).items():
        yield Clip("ambience", name, name, samples[: 12 * _LONGEST])


def remembered(path: Path, make: Callable[[], T]) -> T:
    """What `make` returns, which is kept in a file so that a later run need not make it again."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".partial").write_bytes(pickle.dumps(make()))
        path.with_suffix(".partial").replace(path)
    return pickle.loads(path.read_bytes())


def recorded_clips(data: Path, run: Path) -> list[Clip]:
    """Every recording, in pieces of at most ten seconds. They are decoded once and kept in `run`."""
    pieces = (
        Clip(whole.type, whole.family, whole.source, piece)
        for whole in _recordings(data)
        for piece in np.array_split(whole.samples, -(-len(whole.samples) // (_LONGEST + RATE)))
        if piece.any()
    )
    return remembered(run / "clips.pickle", lambda: list(pieces))


def held_out_families(clips: Sequence[Clip]) -> frozenset[str]:
    """Those that no encoder or whitening learns from, so that the rule is fitted to sounds that are new to them."""
    by_type = (sorted({clip.family for clip in clips if clip.type == kind}) for kind in ("esc50", "sound", "speech"))
    return frozenset(family for families in by_type for family in families[2::_HELD_OUT_EVERY])
