"""What learns from labels: the spectrogram CNN, the semi-supervised layer, and the two supervised losses."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from .presets import Episode, Sizes
from .standardiser import Standardiser

_SHARPNESS = 10.0


class SpectrogramCnn(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.dim = sizes.cnn_widths[-1]
        self.norm = nn.BatchNorm1d(sizes.n_bands)
        self.layers = nn.Sequential(
            *(
                nn.Sequential(nn.Conv2d(n_in, n_out, 3, padding=1), nn.BatchNorm2d(n_out), nn.MaxPool2d(2), nn.ReLU())
                for n_in, n_out in pairwise((1, *sizes.cnn_widths))
            )
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, log_mel: Tensor) -> Tensor:
        """(batch, n_frames, n_bands) -> (batch, dim)."""
        return self.layers(self.norm(log_mel.transpose(1, 2))[:, None]).mean((2, 3))


class LinearLayer(Standardiser):
    """The paper's f_L. Standardising first speeds learning, and the whole is still one affine map."""

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__(n_in)
        self.dim = n_out
        self.linear = nn.Linear(n_in, n_out)

    def forward(self, embeddings: Tensor) -> Tensor:
        return self.linear(super().forward(embeddings))


class Classification(nn.Module):
    """Equation 1: a yes or no for every class, so a clip may have several."""

    def __init__(self, network: nn.Module, dim: int, n_classes: int) -> None:
        super().__init__()
        self.network = network
        self.classify = nn.Linear(dim, n_classes)
        nn.init.constant_(self.classify.bias, -math.log(n_classes))  # most answers are no

    def forward(self, inputs: Tensor, targets: Tensor, progress: float) -> Tensor:
        return functional.binary_cross_entropy_with_logits(self.classify(self.network(inputs)).float(), targets)


class Prototypical(nn.Module):
    """Equation 3. A batch is each class's support in turn, then the negatives, then the queries."""

    def __init__(self, network: nn.Module, episode: Episode) -> None:
        super().__init__()
        self.network = network
        self.episode = episode

    def forward(self, inputs: Tensor, targets: Tensor, progress: float) -> Tensor:
        n_queries, n_ways = targets.shape
        directions = functional.normalize(self.network(inputs).float())
        support, negatives, queries = directions.split([n_ways * self.episode.shots, self.episode.negatives, n_queries])
        contrasts = support.unflatten(0, (n_ways, -1)).mean(1) - negatives.mean(0)
        # Bare cosines can say neither that an answer is sure nor that most answers are no, and a network then makes
        # every clip alike. Scaling and shifting them leaves equation 2's ranking as it is.
        logits = _SHARPNESS * (queries[:, None] * contrasts).sum(-1) - math.log(max(1, n_ways - 1))
        return functional.binary_cross_entropy_with_logits(logits, targets)
