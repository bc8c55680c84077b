"""Lists of labelled clips, from class folders or a manifest, and their split by class. No audio is read here."""

import csv
import os
import random
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from ..audio.decoding import AUDIO_SUFFIXES
from ..errors import ConfigError

_TRAINING_SPLITS = {"", "train", "base-train"}
_VALIDATION_SHARE = 0.2
_FEWEST_CLASSES = 2  # on either side of the split: a task needs one class to find and another for its negatives


@dataclass(frozen=True, slots=True)
class Clip:
    path: Path
    labels: tuple[str, ...]  # none for unlabelled audio
    source: str  # the recording that it was cut from
    split: str = ""


@dataclass(frozen=True)
class Split:
    """No class and no source recording is on both sides."""

    train: list[Clip]
    validation: list[Clip]


def read_dataset(path: Path) -> list[Clip]:
    """The clips of a CSV manifest, or of a folder with one subfolder a class and any unlabelled audio beside them."""
    clips = _read_folders(path) if path.is_dir() else _read_manifest(path)
    if not clips:
        raise ConfigError(f"{path} holds no clips. Give a folder of audio files, or a CSV manifest that lists some.")
    return clips


def class_names(clips: Iterable[Clip]) -> list[str]:
    return sorted({label for clip in clips for label in clip.labels})


def with_classes(clips: Sequence[Clip], names: Collection[str]) -> list[Clip]:
    """The clips of those classes, keeping only those labels."""
    if unknown := sorted(set(names) - set(known := class_names(clips))):
        raise ConfigError(f"The data has no class {', '.join(unknown)}. Its classes are: {', '.join(known)}.")
    return [
        Clip(clip.path, labels, clip.source, clip.split)
        for clip in clips
        if (labels := tuple(label for label in clip.labels if label in names))
    ]


def apart_from(clips: Iterable[Clip], held_out: Sequence[Clip]) -> list[Clip]:
    """The clips that share neither a class nor a source recording with the held-out ones."""
    names, sources = set(class_names(held_out)), {clip.source for clip in held_out}
    return [clip for clip in clips if clip.source not in sources and names.isdisjoint(clip.labels)]


def split_for_training(clips: Sequence[Clip], validation_classes: Collection[str] = ()) -> Split:
    """Leave out what a manifest reserves for testing, and set classes aside: those named, or else a fixed fifth."""
    clips = [clip for clip in clips if clip.split in _TRAINING_SPLITS]
    names = class_names(clips)
    if not validation_classes and len(names) >= 2 * _FEWEST_CLASSES:
        count = max(_FEWEST_CLASSES, round(_VALIDATION_SHARE * len(names)))
        validation_classes = random.Random(0).sample(names, count)
    validation = with_classes(clips, set(validation_classes))
    if not (train := apart_from(clips, validation)):
        raise ConfigError(
            "No clip is left to train on. Set fewer classes aside for validation and, "
            "if the manifest has a split column, write train in it for the clips to learn from."
        )
    return Split(train, validation)


def _read_folders(folder: Path) -> list[Clip]:
    def refuse(error: OSError) -> None:
        raise ConfigError(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.")

    clips = []
    visited: set[Path] = set()
    for place, subfolders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := Path(place).resolve()) in visited:  # a link back up the tree
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        inside = Path(place).relative_to(folder)
        clips += [
            Clip(Path(place, name), _tidy(inside.parts[:1]), (inside / name).as_posix())
            for name in sorted(files)
            if not name.startswith(".") and Path(name).suffix.lower() in AUDIO_SUFFIXES
        ]
    return clips


def _read_manifest(manifest: Path) -> list[Clip]:
    try:
        with manifest.open(encoding="utf-8-sig", newline="") as file:
            heading = file.readline()
            delimiter = max(",;\t", key=heading.count)  # a spreadsheet's depends on its language
            rows = csv.DictReader(chain([heading], file), delimiter=delimiter, skipinitialspace=True, restval="")
            rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or []]
            if "file" not in rows.fieldnames:
                raise ConfigError(
                    f"{manifest} has no column named file. Its first line must name the columns, "
                    "such as: file,labels,source"
                )
            folder = manifest.resolve().parent
            return _merged(
                _read_row(row, folder, f"{manifest}, line {rows.line_num}") for row in rows if any(row.values())
            )
    except OSError as error:
        raise ConfigError(f"Cannot read {manifest}: {error.strerror}. Give a folder or a CSV manifest.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise ConfigError(f"{manifest} is not a CSV file in UTF-8. Save it as one, or give a folder.") from error


def _read_row(row: dict[str, str], folder: Path, place: str) -> Clip:
    if None in row:
        raise ConfigError(f"{place} has more fields than there are columns. Put quotes around a list of labels.")
    name = row["file"].strip()
    if not (path := folder / name).is_file():
        raise ConfigError(f"{place}: {path} is not a file. Paths are relative to the manifest.")
    labels = _tidy([row.get("class", ""), row.get("label", ""), *re.split("[;,]", row.get("labels", ""))])
    return Clip(path, labels, row.get("source", "").strip() or name, row.get("split", "").strip().lower())


def _merged(clips: Iterable[Clip]) -> list[Clip]:
    """Some manifests give a file one row for each label. Kept apart, each row would deny the others' labels."""
    merged: dict[Path, Clip] = {}
    for clip in clips:
        if (first := merged.setdefault(clip.path, clip)) is not clip:
            if (first.source, first.split) != (clip.source, clip.split):
                raise ConfigError(f"The manifest lists {clip.path} twice, with another source or split. Keep one.")
            merged[clip.path] = replace(first, labels=_tidy(first.labels + clip.labels))
    return list(merged.values())


def _tidy(labels: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({unicodedata.normalize("NFC", label.strip()) for label in labels} - {""}))
