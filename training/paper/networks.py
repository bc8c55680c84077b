"""Builds each system's network, and embeds whole clips with it."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from ...kernels.mel import MelBands
from ...kernels.spectrum import power_spectrum
from ...kernels.timing import HOP
from .bert import Bert
from .presets import SYSTEMS, Sizes
from .supervised import LinearLayer, SpectrogramCnn
from .wav2vec import Wav2Vec

SHORTEST_WINDOW = 4 * HOP
_WINDOWS_AT_ONCE = 16


class SemiSupervised(nn.Module):
    def __init__(self, base: "Network", sizes: Sizes) -> None:
        super().__init__()
        self.base = base.requires_grad_(False)
        self.layer = LinearLayer(base.dim, sizes.linear_width)
        self.dim: int = self.layer.dim

    def forward(self, inputs: Tensor) -> Tensor:
        return self.layer(self.base(inputs))


Network = SpectrogramCnn | Wav2Vec | Bert | SemiSupervised  # each maps a batch of windows to (batch, dim)


def build_network(name: str, sizes: Sizes, parent: Network | None = None) -> Network:
    """An untrained network, the same each time. The one that it builds on is untrained too, unless given."""
    torch.manual_seed(0)
    system = SYSTEMS[name]
    if system.parent is None:
        return SpectrogramCnn(sizes) if system.network == "cnn" else Wav2Vec(sizes, system.network == "vq-wav2vec")
    parent = parent or build_network(system.parent, sizes)
    if system.network == "linear":
        return SemiSupervised(parent, sizes)
    assert isinstance(parent, Wav2Vec)
    return Bert(parent, sizes)


class FrontEnd:
    """Turns windows of audio into a system's input."""

    def __init__(self, name: str, sizes: Sizes) -> None:
        self.crop_samples = sizes.crop_samples
        self.n_bands = sizes.n_bands if SYSTEMS[name].network == "cnn" else None
        self._bands = MelBands(self.n_bands) if self.n_bands else None

    def __call__(self, windows: Iterable[np.ndarray]) -> Tensor:
        if self._bands:
            windows = (np.log(self._bands(power_spectrum(window)) + 1e-10) for window in windows)
        return torch.from_numpy(np.stack(list(windows)))


@torch.no_grad()
def embed_clip(network: nn.Module, front_end: FrontEnd, samples: np.ndarray) -> np.ndarray:
    """The mean embedding of windows as long as those of training, spread evenly over the clip."""
    samples = np.pad(samples, (0, max(0, SHORTEST_WINDOW - len(samples))))
    length = min(len(samples), front_end.crop_samples)
    starts = np.linspace(0, len(samples) - length, -(-len(samples) // length)).astype(int)
    windows = [samples[start : start + length] for start in starts]
    device = next(network.eval().parameters()).device
    batches = (front_end(windows[i : i + _WINDOWS_AT_ONCE]) for i in range(0, len(windows), _WINDOWS_AT_ONCE))
    return torch.cat([network(batch.to(device)) for batch in batches]).mean(0).cpu().numpy()
