"""The views of a moment, side by side in one row of features.

The first stage has each encoder's embeddings and the pitch. The second has YAMNet's middle layers, its embedding and
its labels' logits.
"""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from ....kernels.pitch import PITCH_BINS
from ....kernels.products import row_products, unit_rows
from ....kernels.spectrum import SpectrumStream
from ....kernels.timing import HOP, TICK
from .bank import Bank, BankView, read_arrays
from .encoders import Encoder, EncoderStream
from .front_end import Features, FrontEnd
from .manifest import BANK, BUILTIN, MANIFEST, TAKE_MASK, WHITENING
from .windows import WaveformWindows
from .yamnet import N_LABELS, WINDOW, Yamnet

YAMNET_BANK, YAMNET_WHITENING, TALK, RULE = "yamnet-bank.npz", "yamnet-whitening.npz", "talk.npz", "rule.json"
YAMNET_WIDTHS = 256, 128  # of its middle layers and its embedding, once whitened
_TICKS_AT_ONCE = 32


class Views:
    """Making one opens no model. `yamnet` is an intact file, or None; `builtin` holds the weights that ship."""

    def __init__(self, encoders: Sequence[str | Path], yamnet: Path | None = None, builtin: Path = BUILTIN) -> None:
        self.encoders = [Encoder(builtin if spec == "builtin" else Path(spec)) for spec in encoders]
        self.yamnet, self.builtin = yamnet, builtin

    @cached_property
    def fingerprint(self) -> str:
        files = [self.builtin / name for name in (TALK, RULE, TAKE_MASK)]
        files += [self.builtin / YAMNET_BANK, self.builtin / YAMNET_WHITENING] if self.yamnet else []
        for encoder in self.encoders:
            names = MANIFEST, encoder.manifest.model, encoder.manifest.stem, WHITENING, BANK
            files += [encoder.folder / name for name in names]
        digest = hashlib.sha256()
        for path in filter(Path.is_file, files):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    @cached_property
    def edges(self) -> np.ndarray:
        """Where each view's columns start, and where the last ends."""
        widths = [*(width for encoder in self.encoders for width in encoder.widths), PITCH_BINS]
        return np.cumsum([0, *widths, *([*YAMNET_WIDTHS, N_LABELS] if self.yamnet else [])])

    @cached_property
    def columns(self) -> list[slice]:
        return [slice(*edges) for edges in pairwise(self.edges.tolist())]

    @property
    def first_width(self) -> int:
        """Of the first stage's features."""
        return int(self.edges[self.pitch + 1])

    @property
    def pitch(self) -> int:
        """The number of the pitch view, which is the first stage's last."""
        return sum(len(encoder.widths) for encoder in self.encoders)

    @property
    def n_stages(self) -> int:
        return 2 if self.yamnet else 1

    @property
    def head_width(self) -> int:
        """Of the features that heads read, which are all but the labels."""
        return int(self.edges[-2 if self.yamnet else -1])

    @cached_property
    def banks(self) -> list[Bank]:
        """One for each encoder. YAMNet's views belong to the built-in one's. Only enrolment reads them."""
        banks, columns = [], iter(self.columns)
        for encoder in self.encoders:
            codes, sounds = encoder.read_bank()
            views, is_talk = [BankView(view, next(columns)) for view in codes], None
            if encoder.folder == self.builtin:
                (is_talk,) = read_arrays(self.builtin / TALK, "is_talk")
                codes = read_arrays(self.builtin / YAMNET_BANK, "middle", "embedding") if self.yamnet else []
                views += map(BankView, codes, self.columns[self.pitch + 1 :])
            banks.append(Bank(views, sounds, is_talk))
        return banks

    @cached_property
    def talk_head(self) -> tuple[np.ndarray, float]:
        """First-stage weights and a bias, which give about 1 for talk and 0 for other sounds.

        Only the built-in encoder has one. Without that they give 0.
        """
        weights, first = np.zeros(self.first_width, np.float32), 0
        for encoder in self.encoders:
            if encoder.folder == self.builtin:
                own, bias = read_arrays(self.builtin / TALK, "weights", "bias")
                weights[first : first + len(own)] = own
                return weights, float(bias)
            first += sum(encoder.widths)
        return weights, 0.0

    @cached_property
    def _second_stage(self) -> tuple[Yamnet, list[np.ndarray]]:
        assert self.yamnet
        whitening = read_arrays(self.builtin / YAMNET_WHITENING, "middle_mean", "middle_axes", "mean", "axes")
        return Yamnet(self.yamnet), [array.astype(np.float32) for array in whitening]

    def second_stage(self, windows: np.ndarray) -> np.ndarray:
        yamnet, (middle_mean, middle_axes, mean, axes) = self._second_stage
        middle, embedding, logits = yamnet(windows)
        whitened = row_products(middle - middle_mean, middle_axes), row_products(embedding - mean, axes)
        return np.concatenate([*map(unit_rows, whitened), logits], 1)

    def describe(self, samples: np.ndarray, wanted: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The ticks of a recording that are `wanted`, or else awake, and their rows."""
        stream, ticks, rows = ViewStream(self), [], []
        for first, features in in_pieces(samples):
            stream.push(features)
            own = np.flatnonzero(features.awake if wanted is None else wanted[first : first + len(features.awake)])
            ticks.append(first + own)
            rows.append(stream.rows(own) if len(own) else np.empty((0, self.columns[-1].stop), np.float32))
        return np.concatenate(ticks), np.concatenate(rows)

    def embed_clip(self, samples: np.ndarray) -> np.ndarray:
        """One embedding for a clip that starts and ends in silence: the mean over the ticks that hold its sound."""
        _, rows = self.describe(np.pad(samples, (HOP, TICK)))
        return rows[:, : self.columns[self.pitch].start].sum(0) / max(1, len(rows))


class ViewStream:
    """Computes the views of one stream, for any ticks of the last push, when they are asked for."""

    def __init__(self, views: Views) -> None:
        self._views, self._encoders = views, [EncoderStream(encoder) for encoder in views.encoders]
        self._waveform = WaveformWindows(WINDOW) if views.yamnet else None
        self.first_width = views.first_width

    def push(self, features: Features) -> None:
        self._pitches = features.pitches
        for stream in self._encoders:
            stream.push(features)
        if self._waveform:
            self._waveform.push(features)

    def first_stage(self, ticks: np.ndarray) -> np.ndarray:
        embeddings = [view for stream in self._encoders for view in stream.at(ticks)]
        return np.concatenate([*embeddings, self._pitches[ticks]], 1)

    def second_stage(self, ticks: np.ndarray) -> np.ndarray:
        assert self._waveform
        return self._views.second_stage(self._waveform.at(ticks))

    def rows(self, ticks: np.ndarray) -> np.ndarray:
        first = self.first_stage(ticks)
        return np.concatenate([first, self.second_stage(ticks)], 1) if self._waveform else first


def in_pieces(samples: np.ndarray) -> Iterator[tuple[int, Features]]:
    """A recording's features, each piece with the number of its first tick."""
    spectrum, front_end = SpectrumStream(), FrontEnd()
    for start in range(0, max(1, len(samples)), _TICKS_AT_ONCE * TICK):
        piece = samples[start : start + _TICKS_AT_ONCE * TICK].astype(np.float32, copy=False)
        piece = np.pad(piece, (0, -len(piece) % TICK if len(piece) else TICK))
        yield start // TICK, front_end.push(piece, spectrum.push(piece))
