"""The encoder: convolutions turn feature maps into tokens, and a small BERT reads a window of them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...kernels.bands import N_BANDS
from ...kernels.feature_maps import N_MAPS
from ...models.events.encoding.windows import CONTEXT_FRAMES

TOKEN_FRAMES = 6
TOKENS = 12
WINDOW_FRAMES = CONTEXT_FRAMES + TOKENS * TOKEN_FRAMES
WIDTH = 128
HEADS = 2
_LAYERS = 3
POOLED = 2 * (_LAYERS + 1) * WIDTH


class Convolution(nn.Module):
    """Unpadded in time, so that a token is the same in whichever window it lies and is computed once."""

    def __init__(self, inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int]) -> None:
        super().__init__()
        self.shape, self.stride = (outputs, *kernel, inputs), stride
        self.weight = nn.Linear(inputs * kernel[0] * kernel[1], outputs).weight  # a matrix, as Muon needs
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, maps: Tensor) -> Tensor:
        weight = self.weight.view(self.shape).permute(0, 3, 1, 2)
        return self.norm(functional.conv2d(maps, weight, None, self.stride, (0, 1))).relu_()


class Stem(nn.Module):
    """(batch, N_MAPS, n_frames, N_BANDS) -> (batch, n_tokens, WIDTH)."""

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            Convolution(N_MAPS, 32, (4, 4), (2, 2)),
            Convolution(32, 48, (3, 3), (1, 2)),
            Convolution(48, 80, (3, 3), (3, 2)),
            Convolution(80, 80, (1, 3), (1, 1)),
        )
        self.projection = nn.Linear(80 * N_BANDS // 8, WIDTH)

    def forward(self, maps: Tensor) -> Tensor:
        return self.projection(self.convolutions(maps).permute(0, 2, 3, 1).flatten(2))


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.query_key_value = nn.Linear(WIDTH, 3 * WIDTH)
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.distance_bias = nn.Parameter(torch.zeros(2 * TOKENS - 1, HEADS))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH)
        )

    def position_bias(self) -> Tensor:
        """(HEADS, TOKENS, TOKENS)."""
        return self.distance_bias.T[:, torch.arange(TOKENS)[:, None] - torch.arange(TOKENS) + TOKENS - 1]

    def attend(self, tokens: Tensor) -> Tensor:
        heads = self.query_key_value(tokens).reshape(-1, TOKENS, 3 * HEADS, WIDTH // HEADS)
        query, key, value = heads.transpose(1, 2).split(HEADS, 1)
        affinity = query @ key.transpose(2, 3) * (HEADS / WIDTH) ** 0.5 + self.position_bias()
        return (affinity.softmax(-1) @ value).transpose(1, 2).reshape(-1, TOKENS, WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.merge(self.attend(self.norm(tokens)))
        return tokens + self.feed_forward(tokens)


class Bert(nn.Module):
    """(batch, TOKENS, WIDTH) -> every layer's mean and maximum (batch, POOLED), and the last layer's tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer() for _ in range(_LAYERS))

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        outputs = [tokens]
        for layer in self.layers:
            outputs.append(layer(outputs[-1]))
        return torch.cat([pooled for one in outputs for pooled in (one.mean(1), one.max(1).values)], 1), outputs[-1]
