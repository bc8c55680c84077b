"""Fits the network to simulated takes: where the taught sound is audible, and its ideal ratio mask."""

from dataclasses import dataclass

import numpy as np
import torch
from rich.progress import track
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from ...kernels.bands import N_BANDS
from ...kernels.filtering import from_db
from ...models.events.learning.take_mask import features, step_power
from .network import MaskNetwork
from .simulation import Take

_AUDIBLE_RANGE = 10**3.5  # of power, below the sound's loudest band
_BATCH_STEPS = 3000
_LEARNING_RATE = 5e-3


@dataclass(frozen=True)
class Example:
    log_power: np.ndarray  # (n_steps, N_BANDS), float16
    mask: np.ndarray  # the same shape, in 255ths
    activity: np.ndarray  # (n_steps,) of bool

    @classmethod
    def of(cls, take: Take) -> "Example":
        mixed, sound, rest = map(step_power, (take.samples, take.sound, take.rest))
        mask = sound / (sound + rest + 1e-20)
        activity = ((mask > 0.7) & (sound > sound.max() / _AUDIBLE_RANGE)).any(1)
        return cls(np.log(mixed + 1e-20).astype(np.float16), np.rint(255 * mask).astype(np.uint8), activity)


def _batches(examples: list[Example], rng: np.random.Generator) -> list[list[Example]]:
    """Takes of nearly one length, so that cutting them to the shortest loses almost nothing."""
    batches: list[list[Example]] = [[]]
    for example in sorted(examples, key=lambda example: len(example.activity) + rng.random()):
        if len(batches[-1]) >= np.clip(_BATCH_STEPS // len(example.activity), 6, 32):
            batches.append([])
        batches[-1].append(example)
    return [batches[k] for k in rng.permutation(len(batches))]


def _coloured(log_power: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The power through another microphone, which leaves the mask as it is."""
    response_db = np.interp(np.linspace(0, 5, N_BANDS), np.arange(6), rng.normal(0, 3, 6))
    return np.exp(log_power.astype(np.float32)) * from_db(2 * response_db)


def _loss(network: MaskNetwork, batch: list[Example], rng: np.random.Generator) -> Tensor:
    n = len(batch[0].activity)
    maps = torch.from_numpy(np.stack([features(_coloured(example.log_power[:n], rng)) for example in batch]))
    is_active = torch.from_numpy(np.stack([example.activity[:n] for example in batch])).float()
    shares = torch.from_numpy(np.stack([example.mask[:n] for example in batch])) / 255
    with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
        activity, mask = network(maps.contiguous(memory_format=torch.channels_last))
    # A brief sound in a long take counts for more than its few steps, and a loud band for more than a faint one.
    weights = 1 + is_active * (n / is_active.sum(1, keepdim=True).clamp(min=1)).sqrt() / 2
    loudness = (maps[:, 0].clamp(min=-1).exp() * (0.2 + is_active[..., None])).add_(0.02)
    loudness /= loudness.mean((1, 2), keepdim=True)
    return cross_entropy(activity.float(), is_active, weights) + 2 * cross_entropy(mask.float(), shares, loudness)


def fit(examples: list[Example], epochs: int) -> MaskNetwork:
    torch.manual_seed(0)
    network, rng = MaskNetwork(), np.random.default_rng(0)
    batches = [batch for _ in range(epochs) for batch in _batches(examples, rng)]
    # Muon learns in far fewer steps than AdamW, but takes only matrices.
    groups: dict[bool, list[Tensor]] = {True: [], False: []}
    for parameter in network.parameters():
        groups[parameter.ndim == 2 and min(parameter.shape) > 2].append(parameter)
    optimisers = [
        torch.optim.Muon(groups[True], weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(groups[False], betas=(0.9, 0.98), fused=True),
    ]
    for step, batch in enumerate(track(batches, "Learning")):
        network.zero_grad()
        _loss(network, batch, rng).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min((step + 1) / 100, 1 - step / len(batches))
            optimiser.step()
    return network
