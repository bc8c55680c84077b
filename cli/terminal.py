"""Takes and levels in a terminal. Shades are characters, so they also read without colour."""

import sys
from pathlib import Path

import click
import numpy as np
from rich.console import Console
from rich.text import Text

from ..audio.level import clipped_share, level_dbfs
from ..clients.control import apply_changes
from ..clients.teaching.pcm import Pcm
from ..clients.teaching.pictures import picture
from ..clients.teaching.takes import Take
from ..kernels.timing import HOP, RATE

_SHADES = " ░▒▓█"
_HEIGHTS = " ▁▂▃▄▅▆▇█"
_ROW_LABELS = ("8 kHz", "4 kHz", "", "2 kHz", "", "1 kHz", "", "0.2 kHz")
_LABEL_WIDTH = 8
_METER_WIDTH = 36
_METER_FLOOR_DBFS = -72


def plain_console() -> Console:
    """It takes names and paths as text, never as markup."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def ago(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes} min ago" if hours else f"{minutes}:{seconds:02} ago"


def meter(samples: np.ndarray) -> Text:
    """The level at the end of the take so far."""
    latest = samples[-HOP:]
    level, clips = level_dbfs(latest), clipped_share(latest) > 0
    lit = round(np.interp(level, (_METER_FLOOR_DBFS, 0), (0, _METER_WIDTH)))
    return Text.assemble(
        ("█" * lit, "red" if clips else "green"),
        ("·" * (_METER_WIDTH - lit), "dim"),
        f" {level:4.0f} dB {len(samples) / RATE:5.1f} s",
        ("  too loud" * clips, "red"),
    )


def outline(pcm: Pcm, width: int) -> str:
    """The loudness over time, on one line."""
    loudest = _stretched(picture(pcm, width), width).max(1).astype(int)
    heights = (loudest - loudest.min()) * (len(_HEIGHTS) - 2) // max(int(np.ptp(loudest)), 64) + 1
    return "".join(_HEIGHTS[height] for height in heights)


def spectrogram(pcm: Pcm, learnt: list[tuple[int, int]], console_width: int) -> Text:
    """Pitch upwards and time to the right, with the learnt parts underlined."""
    width = int(np.clip(console_width - _LABEL_WIDTH - 2, 16, 70))
    rows = _stretched(picture(pcm, width), width).reshape(width, len(_ROW_LABELS), -1).max(2).T[::-1]
    is_learnt = np.zeros(width, bool)
    for start, stop in learnt:
        is_learnt[start * width // len(pcm) : (stop - 1) * width // len(pcm) + 1] = True
    text = Text()
    for label, row in zip(_ROW_LABELS, rows.astype(int) * len(_SHADES) // 256, strict=True):
        text.append(f"{label:>{_LABEL_WIDTH - 1}} │", "dim")
        for shade, lit in zip(row, is_learnt, strict=True):
            text.append(_SHADES[shade], "green" if lit else "")
        text.append("\n")
    if learnt:
        text.append(f"{'learnt':>{_LABEL_WIDTH - 1}}  {''.join('^' if lit else ' ' for lit in is_learnt)}\n", "green")
    return text.append(f"{'':{_LABEL_WIDTH}} 0{f'{len(pcm) / RATE:.1f} s':>{width - 1}}", "dim")


def show_take(console: Console, take: Take) -> None:
    console.print(spectrogram(take.pcm, [] if take.problem else take.learnt, console.width))
    if take.problem:
        console.print(f"Rejected. {take.problem}", style="red")
    else:
        console.print(f"Learns {take.description}. {take.note}".rstrip())


def confirm_conflict(console: Console, conflict: str | None) -> bool:
    """Whether to save a correction. Without a terminal nothing is asked."""
    if conflict:
        console.print(conflict, style="yellow")
    return not (conflict and sys.stdin.isatty()) or click.confirm("Save it all the same?")


def apply_and_report(console: Console, config_path: Path, *names: str) -> None:
    """Have the daemon learn what was saved, and say how that went for these classes."""
    with console.status("Learning…"):
        outcome = apply_changes(config_path, *names)
    console.print(outcome)


def _stretched(columns: np.ndarray, width: int) -> np.ndarray:
    return columns[np.arange(width) * len(columns) // width]
