"""Wav2vec and vq-wav2vec, which learn from unlabelled waveforms by telling the future from distractors."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from .presets import Sizes
from .standardiser import Standardiser

_STRIDES = (5, 4, 2, 2, 2)  # 10 ms a frame
_FIRST_TEMPERATURE, _LAST_TEMPERATURE = 2.0, 0.5
_DIVERSITY_WEIGHT = 0.1  # of the loss for idle codewords


def _layer(n_in: int, n_out: int, kernel: int, stride: int = 1) -> nn.Module:
    """Works on (batch, channels, 1, time): only a 2-D convolution has the faster channels-last layout."""
    convolution = nn.Conv2d(n_in, n_out, (1, kernel), (1, stride), bias=False)
    convolution.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return nn.Sequential(convolution, nn.GroupNorm(1, n_out), nn.ReLU())


class Quantiser(nn.Module):
    """Replaces each frame by one codeword from each group."""

    def __init__(self, width: int, groups: int, codewords: int) -> None:
        super().__init__()
        # Each frame starts out choosing the codewords most like itself, sharply enough to outweigh the Gumbel noise.
        # From unrelated codewords, a short run ends with tokens that change at nearly every frame.
        directions = functional.normalize(torch.randn(groups, codewords, width // groups), dim=-1)
        choose = nn.Linear(width, groups * codewords)
        choose.weight = nn.Parameter(4 * torch.block_diag(*directions))
        self.project = nn.Sequential(nn.LayerNorm(width), choose)
        self.codebook = nn.Parameter(2 * directions)

    def logits(self, frames: Tensor) -> Tensor:
        """(batch, n_frames, width) -> (batch, n_frames, groups, codewords)."""
        return self.project(frames).reshape(-1, frames.shape[1], *self.codebook.shape[:2])

    def forward(self, frames: Tensor) -> Tensor:
        tokens = self.logits(frames).argmax(-1)
        return torch.cat([book[tokens[..., group]] for group, book in enumerate(self.codebook.unbind())], -1)

    def sample(self, frames: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
        """Draw codewords by straight-through Gumbel softmax. Also gives the share of the codebook that lies idle."""
        logits = self.logits(frames).float()
        # As functional.gumbel_softmax, whose exponential noise takes most of a step's time on a CPU.
        noise = -torch.rand_like(logits).clamp_(min=1e-10).log_().neg_().log_()
        soft = ((logits + noise) / temperature).softmax(-1)
        hard = torch.zeros_like(soft).scatter_(-1, soft.argmax(-1, keepdim=True), 1.0)
        quantised = torch.einsum("btgc,gcw->btgw", hard - soft.detach() + soft, self.codebook).flatten(2)
        use = soft.mean((0, 1))
        perplexity = (-(use * (use + 1e-7).log()).sum(-1)).exp()
        return quantised, 1 - perplexity.mean() / use.shape[1]


class Wav2Vec(nn.Module):
    """The paper's encoder E, its quantiser Q if asked for, and its causal context network C."""

    def __init__(self, sizes: Sizes, quantised: bool) -> None:
        super().__init__()
        widths = (1, *sizes.encoder_widths)
        shapes = [(2 * stride, stride) for stride in _STRIDES] + [(1, 1)] * (len(widths) - 1 - len(_STRIDES))
        self.dim = widths[-1]
        self.encoder = nn.Sequential(*(_layer(widths[i], widths[i + 1], *shape) for i, shape in enumerate(shapes)))
        self.quantiser = Quantiser(self.dim, sizes.groups, sizes.codewords) if quantised else None
        self.context = nn.ModuleList(
            nn.Sequential(nn.ZeroPad2d((kernel - 1, 0, 0, 0)), _layer(self.dim, self.dim, kernel))
            for kernel in sizes.context_kernels
        )
        self.standardise = Standardiser(self.dim)

    def encode(self, waveforms: Tensor) -> Tensor:
        """(batch, n_samples) -> (batch, n_frames, dim)."""
        return self.encoder(waveforms[:, None, None]).log1p().flatten(2).transpose(1, 2)

    def contextualise(self, frames: Tensor) -> Tensor:
        hidden = frames[:, None].permute(0, 3, 1, 2)
        for layer in self.context:
            hidden = (hidden + layer(hidden)) * 0.5**0.5
        return hidden.flatten(2).transpose(1, 2)

    def forward(self, waveforms: Tensor) -> Tensor:
        frames = self.encode(waveforms)
        return self.standardise(self.contextualise(self.quantiser(frames) if self.quantiser else frames).mean(1))


class FuturePrediction(nn.Module):
    """Equation 4, as a mean over frames and steps."""

    def __init__(self, network: Wav2Vec, sizes: Sizes) -> None:
        super().__init__()
        self.network = network
        self.distractors = sizes.distractors
        self.predict = nn.Linear(network.dim, sizes.future_steps * network.dim)
        nn.init.zeros_(self.predict.weight)
        nn.init.zeros_(self.predict.bias)

    def forward(self, waveforms: Tensor, targets: Tensor, progress: float) -> Tensor:
        frames = context_input = self.network.encode(waveforms)
        idle: Tensor | float = 0.0
        if self.network.quantiser:
            temperature = _FIRST_TEMPERATURE * (_LAST_TEMPERATURE / _FIRST_TEMPERATURE) ** progress
            context_input, idle = self.network.quantiser.sample(frames, temperature)
        predictions = self.predict(self.network.contextualise(context_input)).unflatten(2, (-1, self.network.dim))
        return contrastive_loss(frames, predictions, self.distractors) + _DIVERSITY_WEIGHT * idle


def contrastive_loss(frames: Tensor, predictions: Tensor, n_distractors: int) -> Tensor:
    """frames: (batch, n_frames, dim). predictions: (batch, n_frames, n_steps, dim); [t, k] is for frame t + k + 1."""
    batch, n_frames, n_steps, _ = predictions.shape
    by_target = torch.stack([predictions[:, n_steps - 1 - k : n_frames - 1 - k, k] for k in range(n_steps)], 2)
    times = torch.arange(n_steps, n_frames, device=frames.device)[:, None]
    offsets = torch.randint(1, n_frames, (batch, len(times), n_distractors), device=frames.device)
    picks = (times + functional.pad(offsets, (1, 0))) % n_frames  # the true frame, then others of the same clip
    picks += n_frames * torch.arange(batch, device=frames.device)[:, None, None]
    candidates = frames.flatten(0, 1).index_select(0, picks.flatten()).unflatten(0, picks.shape)
    # The prior odds are given. Left to learn them, a network makes every frame alike, and takes long to recover.
    logits = (by_target @ candidates.transpose(2, 3)).float() - math.log(n_distractors)
    return (functional.softplus(-logits[..., 0]) + functional.softplus(logits[..., 1:]).sum(-1)).mean()
