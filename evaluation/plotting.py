"""A picture of one file: its spectrogram, and under it each class's score, threshold and decisions."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import ConfigError
from ..kernels.mel import MelBands
from ..kernels.spectrum import BINS, WINDOW, SpectrumStream
from ..kernels.timing import FRAME, HOP, RATE
from ..models.pipeline import Pipeline
from .audacity import Label

try:
    from matplotlib.figure import Figure
except ModuleNotFoundError:
    raise ConfigError("--plot needs Matplotlib. In earmark's checkout, run: pip install '.[plot]'") from None

MAX_ROWS = 40
_MAX_COLUMNS = 4096
_EVENT, _SCENE, _THRESHOLD, _DECIDED = "#0b5cad", "#6a3d9a", "#c0392b", "#ffc933"


class _Peaks:
    """A series of any length in bounded memory: each column is the maximum of `span` rows, so no peak is lost."""

    def __init__(self, step_s: float) -> None:
        self._step_s, self._span, self._n_rows = step_s, 1, 0
        self.columns = np.empty((0, 0), np.float32)

    def add(self, rows: np.ndarray) -> None:
        """rows : (n, n_series), not negative"""
        if not self._n_rows:
            self.columns = np.zeros((_MAX_COLUMNS, rows.shape[1]), np.float32)
        while self._n_rows + len(rows) > _MAX_COLUMNS * self._span:
            halved = np.maximum(self.columns[::2], self.columns[1::2])
            self.columns, self._span = np.concatenate([halved, np.zeros_like(halved)]), 2 * self._span
        np.maximum.at(self.columns, (self._n_rows + np.arange(len(rows))) // self._span, rows)
        self._n_rows += len(rows)

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        """When each column ends, in seconds, and the columns."""
        n = max(1, -(-self._n_rows // self._span))
        return np.arange(1, n + 1) * self._span * self._step_s, self.columns[:n]


class Chart:
    def __init__(self) -> None:
        self._spectrum, self._mel = SpectrumStream(), MelBands(96)
        self._bands, self._scores = _Peaks(FRAME / RATE), _Peaks(HOP / RATE)

    def add(self, samples: np.ndarray, confidences: np.ndarray) -> None:
        self._bands.add(self._mel(self._spectrum.push(samples)))
        self._scores.add(confidences)

    def render(self, title: str, pipeline: Pipeline, labels: Sequence[Label], file_format: str) -> bytes:
        times, scores = self._scores.result()
        rows = sorted(np.argsort(-scores.max(axis=0), kind="stable")[:MAX_ROWS])
        if len(rows) < len(pipeline.names):
            title += f": the {len(rows)} highest of {len(pipeline.names)} classes"
        figure = Figure(figsize=(14, 3.4 + 0.7 * len(rows)), dpi=110, layout="constrained")
        top, *below = figure.subplots(1 + len(rows), sharex=True, height_ratios=[4] + [1] * len(rows))
        top.set_title(title, parse_math=False, loc="left")
        self._draw_spectrogram(top)
        for axes, column in zip(below, rows, strict=True):
            name = pipeline.names[column]
            spans = [(label.start_s, label.end_s - label.start_s) for label in labels if label.name == name]
            _draw_class(axes, name, times, scores[:, column], pipeline.thresholds.get(name), spans)
        below[-1].set(xlabel="seconds", xlim=(0, pipeline.position / RATE))
        legend = {
            label: handle for axes in below for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        figure.legend(legend.values(), legend.keys(), loc="outside upper right", ncols=4, frameon=False)
        picture = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
            figure.savefig(picture, format=file_format)
        return picture.getvalue()

    def _draw_spectrogram(self, axes: Any) -> None:
        times, bands = self._bands.result()
        decibels = 10 * np.log10(bands.T + 1e-12)
        low = max(np.percentile(decibels, 5), decibels.max() - 70)
        axes.imshow(
            decibels, origin="lower", aspect="auto", cmap="magma", vmin=low, extent=(0, times[-1], 0, len(decibels))
        )
        centres_hz = self._mel.weights @ np.arange(BINS) / self._mel.weights.sum(axis=1) * RATE / WINDOW
        ticks_hz = np.array([250, 500, 1000, 2000, 4000, 7000])
        axes.set_yticks(np.interp(ticks_hz, centres_hz, np.arange(len(centres_hz)) + 0.5), map(str, ticks_hz))
        axes.set_ylabel("Hz")


def _draw_class(
    axes: Any,
    name: str,
    times: np.ndarray,
    scores: np.ndarray,
    threshold: float | None,
    spans: list[tuple[float, float]],
) -> None:
    """A scene has no threshold."""
    kind, colour = ("scene", _SCENE) if threshold is None else ("event", _EVENT)
    axes.plot(times, scores, color=colour, linewidth=1.2, label=f"{kind}'s confidence")
    if threshold is not None:
        axes.axhline(threshold, color=_THRESHOLD, linestyle="--", linewidth=0.9, label="threshold")
    axes.broken_barh(spans, (0, 1), color=_DECIDED, alpha=0.45, label="decided")
    axes.set(ylim=(-0.05, 1.08), yticks=(0, 1))
    axes.set_ylabel(f"{name}\npeak {scores.max():.2f}", rotation=0, ha="right", va="center")
    axes.spines[["top", "right"]].set_visible(False)
