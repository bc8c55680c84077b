"""A U-Net over time and mel bands. Its middle has dilated convolutions, and pools the whole take as context."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...kernels.bands import N_BANDS
from ...models.events.learning.take_mask import N_FEATURES
from ..onnx_file import write_onnx

_WIDTH = 80
_DILATIONS = (1, 3, 9, 27)


class _Block(nn.Module):
    """Compares each moment with those around it, and with the moments of the take that it attends to."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.norm = nn.LayerNorm(_WIDTH)
        self.attention = nn.Linear(_WIDTH, 1)
        self.local = nn.Linear(4 * _WIDTH, _WIDTH)
        self.context = nn.Linear(2 * _WIDTH, _WIDTH, bias=False)
        self.out = nn.Linear(_WIDTH, _WIDTH)

    def forward(self, hidden: Tensor) -> Tensor:
        rows, reach = self.norm(hidden), self.dilation
        attended = (self.attention(rows).softmax(1) * rows).sum(1, keepdim=True)
        padded = functional.pad(rows, (0, 0, reach, reach))
        local = torch.cat([padded[:, : -2 * reach], rows, padded[:, 2 * reach :], (rows - attended).abs()], 2)
        context = self.context(torch.cat([attended, rows.amax(1, keepdim=True)], 2))
        return hidden + self.out((self.local(local) + context).relu())


class MaskNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Conv2d(N_FEATURES, 16, (3, 4), (1, 2), 1)
        self.middle = nn.Conv2d(16, 32, (4, 3), 2, 1)
        self.coarse = nn.Conv2d(32, 32, 3, (1, 2), 1)
        self.to_rows = nn.Linear(32 * N_BANDS // 8, _WIDTH)
        self.blocks = nn.Sequential(*map(_Block, _DILATIONS), nn.LayerNorm(_WIDTH))
        self.activity = nn.Linear(_WIDTH, 2)
        self.from_rows = nn.Linear(_WIDTH, 32 * N_BANDS // 4)
        self.up = nn.Linear(32, 4 * 16)
        self.mask = nn.Linear(16, 2)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, N_FEATURES, n_steps, N_BANDS) -> logits of activity, (batch, n_steps), and of the mask."""
        batch = features.shape[0]
        fine = self.fine(features).relu()
        middle = self.middle(fine).relu()
        rows = self.blocks(self.to_rows(self.coarse(middle).relu().permute(0, 2, 3, 1).flatten(2)).float())
        cells = (middle.permute(0, 2, 3, 1) + self.from_rows(rows).reshape(batch, -1, N_BANDS // 4, 32)).relu()
        doubled = self.up(cells).reshape(batch, -1, N_BANDS // 4, 2, 32).transpose(2, 3)
        cells = (doubled.reshape(batch, -1, N_BANDS // 2, 16) + fine.permute(0, 2, 3, 1)).relu()
        return self.activity(rows).flatten(1), self.mask(cells).flatten(2)


class _Probabilities(nn.Module):
    def __init__(self, network: MaskNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        activity, mask = self.network(features)
        return activity.sigmoid(), mask.sigmoid()


def export(network: MaskNetwork, path: Path) -> None:
    free_axes = {"features": {2: "steps"}, "activity": {1: "steps"}, "mask": {1: "steps"}}
    write_onnx(_Probabilities(network), torch.zeros(1, N_FEATURES, 100, N_BANDS), path, free_axes)
