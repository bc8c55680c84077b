"""Trains the scenes' two small networks with PyTorch."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ...models.scenes.features import N_BANDS
from ...models.scenes.priors import Mlp
from ...models.scenes.views import N_EMBEDDING

_EMBEDDING_HIDDEN, _CALIBRATOR_HIDDEN = 128, 32
_HOUSES_PER_BATCH, _HOPS_PER_CLIP = 16, 8
_TEMPERATURE = 0.1
_INPUT_NOISE = 0.2
_WINDOWS_PER_BATCH, _CALIBRATOR_STEPS = 512, 1000


def learn_embedding(textures: np.ndarray, n_steps: int) -> Mlp:
    """Contrastive learning (InfoNCE) on (n_houses, n_scenes, n_days, n_hops, n_measures).

    The mean of a few hops must find another day of its scene among the scenes of its own house and of others.
    """
    centre, scale = textures.mean((0, 1, 2, 3), float), textures[:, :, 0].std((0, 1, 2), float)
    scale[:N_BANDS] = scale[:N_BANDS].mean()
    clips = torch.from_numpy((textures - centre.astype(np.float32)) / scale.astype(np.float32))
    n_houses, n_scenes, n_days, n_hops, n_measures = clips.shape

    def loss(network: nn.Module) -> torch.Tensor:
        scenes = (torch.randperm(n_houses)[:_HOUSES_PER_BATCH, None] * n_scenes + torch.arange(n_scenes)).ravel()
        days = torch.rand(len(scenes), n_days).argsort(1)[:, :2, None]
        hops = clips.flatten(0, 1)[scenes[:, None, None], days, torch.randint(n_hops, (len(scenes), 2, _HOPS_PER_CLIP))]
        hops += _INPUT_NOISE * torch.randn(len(scenes), 2, 1, n_measures)
        means = functional.normalize(functional.normalize(network(hops), dim=-1).mean(2), dim=-1)
        logits, answers = means[:, 0] @ means[:, 1].T / _TEMPERATURE, torch.arange(len(scenes))
        return functional.cross_entropy(logits, answers) + functional.cross_entropy(logits.T, answers)

    return _train(loss, centre, scale, _EMBEDDING_HIDDEN, N_EMBEDDING, n_steps, rate=5e-3)


def learn_calibrator(evidence: Sequence[np.ndarray], answers: np.ndarray, weights: np.ndarray) -> Mlp:
    """Cross-entropy over the taught scenes and "unknown", whose log odds are zero.

    evidence : of each window, (n_scenes, n_evidence)
    answers : each window's scene, or -1
    """
    rows = np.concatenate(evidence)
    centre, scale = rows.mean(0), np.where(rows.std(0) > 0, rows.std(0), np.inf)
    sizes = torch.tensor([len(scenes) for scenes in evidence])
    present = torch.arange(int(sizes.max())) < sizes[:, None]
    padded = torch.zeros(*present.shape, len(centre))
    padded[present] = torch.from_numpy((rows - centre) / scale).float()
    targets, costs = torch.from_numpy(answers + 1), torch.from_numpy(weights / weights.mean()).float()

    def loss(network: nn.Module) -> torch.Tensor:
        batch = torch.randint(len(padded), (_WINDOWS_PER_BATCH,))
        logits = functional.pad(network(padded[batch])[..., 0].masked_fill(~present[batch], -torch.inf), (1, 0))
        return (functional.cross_entropy(logits, targets[batch], reduction="none") * costs[batch]).mean()

    return _train(loss, centre, scale, _CALIBRATOR_HIDDEN, 1, _CALIBRATOR_STEPS, rate=2e-2, decay=0.3)


def _train(
    loss: Callable[[nn.Module], torch.Tensor],
    centre: np.ndarray,
    scale: np.ndarray,
    n_hidden: int,
    n_outputs: int,
    n_steps: int,
    rate: float,
    decay: float = 0.05,
) -> Mlp:
    """`loss` gives the network standardised inputs. The result takes plain ones."""
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(len(centre), n_hidden), nn.ReLU(), nn.Linear(n_hidden, n_outputs))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=n_steps)
    for _ in range(n_steps):
        optimiser.zero_grad()
        loss(network).backward()
        optimiser.step()
        schedule.step()
    hidden, bias, output, offset = (parameter.detach().numpy() for parameter in network.parameters())
    hidden = hidden / scale
    return Mlp(*(array.astype(np.float32) for array in (hidden, bias - hidden @ centre, output, offset)))
