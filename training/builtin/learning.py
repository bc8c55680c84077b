"""The training loop, and its three losses: same family, same kind, and masked prediction of the clean sound."""

import math
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...models.events.hearing import N_BANDS
from .batches import CROWDED_SHARE, Batch, Batches
from .corpus import Corpus
from .network import CONTEXT_FRAMES, POOLED, TOKEN_FRAMES, TOKENS, WIDTH, Bert, Stem

_PAIRS = 80
_PEAK_RATE = 2e-3
_STEPS_A_CHECKPOINT = 250


def _head(outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.BatchNorm1d(POOLED), nn.Dropout(0.1), nn.Linear(POOLED, outputs))


class Pupil(nn.Module):
    """The encoder, with the heads that only training needs."""

    def __init__(self, n_kinds: int) -> None:
        super().__init__()
        self.stem, self.bert = Stem(), Bert()
        self.mask = nn.Parameter(torch.zeros(WIDTH))
        self.family_head, self.kind_head = _head(128), _head(n_kinds)
        self.clean_head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, TOKEN_FRAMES * N_BANDS))

    def forward(self, batch: Batch) -> Tensor:
        device = self.mask.device
        pictures, clean, kinds, families = (
            torch.from_numpy(x).to(device) for x in (batch.pictures, batch.clean, batch.kinds, batch.families)
        )
        tokens = self.stem(pictures.contiguous(memory_format=torch.channels_last))
        masked = torch.rand(len(tokens), TOKENS, 1, device=device) < 0.06
        pooled, tokens = self.bert(torch.where(masked, self.mask, tokens))
        restored = self.clean_head(tokens)
        errors = (restored - clean[:, CONTEXT_FRAMES:].reshape(restored.shape)).square()
        return torch.stack(
            [
                _family_loss(self.family_head(pooled), families),
                0.6 * functional.cross_entropy(self.kind_head(pooled), kinds, label_smoothing=0.1),
                30 * (errors * (1 + 2 * masked)).mean(),
            ]
        )


def _family_loss(views: Tensor, families: Tensor) -> Tensor:
    """Each window must pick its own family's windows out of the batch."""
    views = functional.normalize(views)
    itself = torch.eye(len(views), dtype=torch.bool, device=views.device)
    choices = (views @ views.T / 0.12).masked_fill(itself, -1e4).log_softmax(1)
    kin = (families[:, None] == families) & ~itself
    return -((choices * kin).sum(1) / kin.sum(1)).mean()


def learn(corpus: Corpus, checkpoint: Path, steps: int) -> Pupil:
    """Train until `steps` are done in all, carrying on from the checkpoint if there is one."""
    torch.manual_seed(0)
    pupil = Pupil(int(corpus.kinds.max()) + 1).to("cuda" if torch.cuda.is_available() else "cpu")
    optimiser = torch.optim.AdamW(pupil.parameters(), weight_decay=0.05, betas=(0.9, 0.98), fused=True)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu")
        pupil.load_state_dict(saved["pupil"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["steps"]
    batches, recent = Batches(corpus, seed=done), []
    for step in range(done + 1, steps + 1):
        # Level, then falling over the last two fifths: a run can be lengthened until the fall begins.
        optimiser.param_groups[0]["lr"] = _PEAK_RATE * min(
            step / 100, 1, 1 - math.sqrt(max(0, step / steps - 0.6) / 0.41)
        )
        losses = pupil(batches.draw(_PAIRS, CROWDED_SHARE if step > steps / 2 else CROWDED_SHARE / 3))
        optimiser.zero_grad()
        losses.sum().backward()
        optimiser.step()
        recent.append(losses.detach())
        if step % _STEPS_A_CHECKPOINT == 0 or step == steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save({"pupil": pupil.state_dict(), "optimiser": optimiser.state_dict(), "steps": step}, partial)
            partial.replace(checkpoint)
            family, kind, clean = torch.stack(recent).mean(0).tolist()
            print(f"step {step}: family {family:.3f}, kind {kind:.3f}, masked {clean:.3f}", flush=True)
            recent = []
    return pupil.cpu().eval()
