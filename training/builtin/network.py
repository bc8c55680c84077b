"""The encoder: convolutions turn pictures into tokens, and a small BERT reads a window of them."""

import torch
from torch import Tensor, nn

from ...models.events.hearing import N_BANDS
from ...models.events.windows import CONTEXT_FRAMES

TOKEN_FRAMES = 6
TOKENS = 12
WINDOW_FRAMES = CONTEXT_FRAMES + TOKENS * TOKEN_FRAMES
WIDTH = 128
_HEADS = 2
_LAYERS = 2
POOLED = 2 * (_LAYERS + 1) * WIDTH


def _convolution(inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int]) -> nn.Sequential:
    """Unpadded in time, so that a token is the same in whichever window it lies and is computed once."""
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=(0, 1), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Stem(nn.Module):
    """(batch, 2, n_frames, N_BANDS) -> (batch, n_tokens, WIDTH)."""

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            _convolution(2, 32, (4, 4), (2, 2)),
            _convolution(32, 48, (3, 3), (1, 2)),
            _convolution(48, 64, (3, 3), (3, 2)),
            _convolution(64, 64, (1, 3), (1, 1)),
        )
        self.projection = nn.Linear(64 * N_BANDS // 8, WIDTH)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.projection(self.convolutions(pictures).permute(0, 2, 3, 1).flatten(2))


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.query_key_value = nn.Linear(WIDTH, 3 * WIDTH)
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.distance_bias = nn.Parameter(torch.zeros(_HEADS, 2 * TOKENS - 1))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        heads = self.query_key_value(self.norm(tokens)).reshape(-1, TOKENS, 3 * _HEADS, WIDTH // _HEADS)
        query, key, value = heads.transpose(1, 2).split(_HEADS, 1)
        distances = torch.arange(TOKENS)[:, None] - torch.arange(TOKENS) + TOKENS - 1
        affinity = query @ key.transpose(2, 3) * (_HEADS / WIDTH) ** 0.5 + self.distance_bias[:, distances]
        tokens = tokens + self.merge((affinity.softmax(-1) @ value).transpose(1, 2).reshape(-1, TOKENS, WIDTH))
        return tokens + self.feed_forward(tokens)


class Bert(nn.Module):
    """(batch, TOKENS, WIDTH) -> every layer's mean and maximum (batch, POOLED), and the last layer's tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer() for _ in range(_LAYERS))

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        # onnxruntime rounds ReduceMean differently in a batch of one, and block size must change no decision.
        mean = torch.full((TOKENS,), 1 / TOKENS, device=tokens.device)
        pooled = [mean @ tokens, tokens.amax(1)]
        for layer in self.layers:
            tokens = layer(tokens)
            pooled += [mean @ tokens, tokens.amax(1)]
        return torch.cat(pooled, 1), tokens
