"""Audacity's label files: a start, an end and a text on each line, with tabs between."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..errors import ConfigError

MAX_BYTES = 16 * 2**20
_SECONDS = re.compile(r"(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")  # Audacity writes a decimal comma in some locales


@dataclass(frozen=True, slots=True, order=True)
class Label:
    start_s: float
    end_s: float
    name: str


def format_labels(labels: Iterable[Label]) -> str:
    return "".join(f"{label.start_s:.6f}\t{label.end_s:.6f}\t{label.name}\n" for label in labels)


def read_labels(path: Path) -> list[Label]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read the labels {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise ConfigError(
            f"{path} is not UTF-8 text. Export the labels from Audacity, or save them as UTF-8."
        ) from None
    if len(text) > MAX_BYTES:
        raise ConfigError(f"{path} is over the limit of {MAX_BYTES // 2**20} MiB. Split the recording and its labels.")
    labels = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith("\\"):  # a backslash starts the frequency range of the label above
            continue
        cells = line.split("\t") if "\t" in line else line.split(maxsplit=2)  # a typed file has spaces
        start, end, name, *_ = (" ".join(cell.split()).strip('"') for cell in [*filter(None, cells), "", ""])
        for cell in (start, end):
            if not _SECONDS.fullmatch(cell):
                raise ConfigError(
                    f"{path}, line {number}: {cell[:40]!r} is not a number of seconds. "
                    "Each line holds START, END and NAME with tabs between, and there is no heading."
                )
        start_s, end_s = (float(seconds.replace(",", ".")) for seconds in (start, end))
        if not start_s <= end_s < math.inf:
            raise ConfigError(f"{path}, line {number}: the label ends before it starts. Give START, then END.")
        labels.append(Label(start_s, end_s, unicodedata.normalize("NFC", name)))
    return sorted(labels)
