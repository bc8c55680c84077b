"""Training batches, read from disk as needed. Batch n depends only on n, so a resumed run sees the same audio."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from ...errors import ConfigError, RecordingError
from ...kernels.timing import FRAME
from ..dataset import Clip, class_names
from .clip_cache import ClipCache
from .networks import FrontEnd
from .presets import Episode


class Crops:
    """Gives a random crop of each clip asked for."""

    def __init__(self, clips: Sequence[Clip], front_end: FrontEnd, read: ClipCache) -> None:
        self._clips, self._front_end, self._read = clips, front_end, read

    def __call__(self, numbers: np.ndarray, rng: np.random.Generator) -> Tensor:
        length = self._front_end.crop_samples
        return self._front_end(crop(self._read(self._clips[number].path), length, rng) for number in numbers)


class Embeddings:
    """Gives the rows of a frozen network's embeddings, which are worked out once."""

    def __init__(self, rows: Tensor) -> None:
        self._rows = rows

    def __call__(self, numbers: np.ndarray, rng: np.random.Generator) -> Tensor:
        return self._rows[numbers]


def crop(samples: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """A random stretch, favouring loud moments: a label is seldom about the silence that fills out its clip."""
    if len(samples) <= length:
        return np.pad(samples, (0, length - len(samples)))
    levels = np.abs(samples[: len(samples) // FRAME * FRAME]).reshape(-1, FRAME).mean(1).astype(float) + 1e-9
    moment = FRAME * rng.choice(len(levels), p=levels / levels.sum())
    start = rng.integers(max(0, moment + FRAME - length), min(moment, len(samples) - length) + 1)
    return samples[start : start + length]


class Batches(Dataset):
    """Random clips, with their labels as rows of zeros and ones."""

    def __init__(self, clips: Sequence[Clip], inputs: Crops | Embeddings, size: int) -> None:
        self.clips = clips
        self.classes = class_names(clips)
        self._inputs = inputs
        self._size = size

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor] | RecordingError:
        rng = np.random.default_rng(index)
        numbers, targets = self.choose(rng)
        try:
            return self._inputs(numbers, rng), targets
        except RecordingError as error:
            return error  # raised in a loader's worker, its message would gain a traceback

    def choose(self, rng: np.random.Generator) -> tuple[np.ndarray, Tensor]:
        numbers = rng.choice(len(self.clips), self._size, replace=self._size > len(self.clips))
        return numbers, self._targets(numbers, self.classes)

    def _targets(self, numbers: np.ndarray, classes: Sequence[str]) -> Tensor:
        return torch.tensor([[name in self.clips[number].labels for name in classes] for number in numbers]).float()


class Episodes(Batches):
    """Few-shot tasks, in the order that the prototypical loss expects, with the labels of their queries."""

    def __init__(self, clips: Sequence[Clip], inputs: Crops, episode: Episode) -> None:
        super().__init__(clips, inputs, 0)
        self._episode = episode
        members: dict[str, list[int]] = {name: [] for name in self.classes}
        for number, clip in enumerate(clips):
            for label in clip.labels:
                members[label].append(number)
        self._members = {name: np.array(held) for name, held in members.items() if len(held) < len(clips)}
        if not self._members:
            raise ConfigError("Every training clip has every label, so there are no negatives. Add other classes.")

    def choose(self, rng: np.random.Generator) -> tuple[np.ndarray, Tensor]:
        episode = self._episode
        classes = rng.permutation(list(self._members))[: episode.ways].tolist()
        while not len(outside := self._outside(classes)):
            classes.pop()
        drawn = np.stack([_draw(self._members[name], episode.shots + episode.queries, rng) for name in classes])
        support, queries = drawn[:, : episode.shots].ravel(), drawn[:, episode.shots :].ravel()
        numbers = np.concatenate([support, _draw(outside, episode.negatives, rng), queries])
        return numbers, self._targets(queries, classes)

    def _outside(self, classes: Sequence[str]) -> np.ndarray:
        return np.delete(np.arange(len(self.clips)), np.concatenate([self._members[name] for name in classes]))


def _draw(numbers: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(numbers, count, replace=count > len(numbers))
