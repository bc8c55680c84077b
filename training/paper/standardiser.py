"""Gives each dimension of an embedding zero mean and unit variance over the training clips."""

import torch
from torch import Tensor, nn


class Standardiser(nn.Module):
    """It changes nothing until it is fitted."""

    mean: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def fit(self, embeddings: Tensor) -> None:
        self.mean.copy_(embeddings.mean(0))
        self.spread.copy_(embeddings.std(0, correction=0) + 1e-3)  # a dead unit has no spread

    def forward(self, embeddings: Tensor) -> Tensor:
        return (embeddings - self.mean) / self.spread
