"""The training loop and its losses: distillation from YAMNet, a contrastive loss, and masked prediction."""

import math
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...kernels.bands import N_BANDS
from .batches import Batch, Batches
from .corpus import EMBEDDING_TARGETS, MIDDLE_TARGETS, Corpus
from .network import CONTEXT_FRAMES, POOLED, TOKEN_FRAMES, TOKENS, WIDTH, Bert, Stem

_PAIRS = 64
_PEAK_RATE = 3e-3
_STEPS_A_CHECKPOINT = 500
_HIDDEN = 512
_LOSS_WEIGHTS = {"middle": 5.0, "embedding": 5.0, "contrastive": 0.8, "masked": 20.0}


class Student(nn.Module):
    """The encoder, with the heads that only training needs."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.bert = Stem(), Bert()
        self.imitation = nn.Sequential(
            nn.BatchNorm1d(POOLED),
            nn.Linear(POOLED, _HIDDEN),
            nn.ReLU(),
            nn.Linear(_HIDDEN, MIDDLE_TARGETS + EMBEDDING_TARGETS),
        )
        self.mask = nn.Parameter(torch.zeros(WIDTH))
        self.source_head = nn.Sequential(nn.BatchNorm1d(POOLED), nn.Linear(POOLED, 128))
        self.clean_head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, TOKEN_FRAMES * N_BANDS))

    def forward(self, batch: Batch, bfloat16: bool) -> Tensor:
        """The losses, in the order of _LOSS_WEIGHTS."""
        device = self.mask.device
        maps, clean, targets, families = (
            torch.from_numpy(x).to(device) for x in (batch.maps, batch.clean, batch.targets, batch.families)
        )
        with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
            tokens = self.stem(maps.contiguous(memory_format=torch.channels_last))
            masked = torch.rand(len(tokens), TOKENS, 1, device=device) < 0.03
            pooled, tokens = self.bert(torch.where(masked, self.mask, tokens))
            guesses, views, restored = self.imitation(pooled), self.source_head(pooled), self.clean_head(tokens)
        errors = (restored - clean[:, CONTEXT_FRAMES:].reshape(restored.shape)).square()
        pairs = zip(guesses.float().split(MIDDLE_TARGETS, 1), targets.split(MIDDLE_TARGETS, 1), strict=True)
        return torch.stack(
            [
                *(1 - functional.cosine_similarity(guess, target).mean() for guess, target in pairs),
                _contrastive_loss(views.float(), families),
                (errors * (1 + 2 * masked)).mean(),
            ]
        )


def _contrastive_loss(views: Tensor, families: Tensor) -> Tensor:
    """Each window must pick its own family's windows out of the batch."""
    views = functional.normalize(views)
    itself = torch.eye(len(views), dtype=torch.bool, device=views.device)
    kin = (families[:, None] == families) & ~itself
    choices = (views @ views.T / 0.12).masked_fill(itself, -1e4).log_softmax(1)
    return -((choices * kin).sum(1) / kin.sum(1)).mean()


def _optimisers(student: Student) -> list[torch.optim.Optimizer]:
    """Muon needs far fewer steps than AdamW, but takes only matrices, and is slow on the heads' large ones."""
    encoder = [*student.stem.parameters(), *student.bert.parameters()]
    matrices = [p for p in encoder if p.ndim == 2 and min(p.shape) > 8]
    rest = [p for p in student.parameters() if not any(p is matrix for matrix in matrices)]
    return [
        torch.optim.Muon(matrices, weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, weight_decay=0.02, betas=(0.9, 0.98), fused=True),
    ]


def learn(corpus: Corpus, checkpoint: Path, steps: int, bfloat16: bool) -> Student:
    """Train until `steps` are done in all, carrying on from the checkpoint if there is one."""
    torch.manual_seed(0)
    student = Student().to("cuda" if torch.cuda.is_available() else "cpu")
    optimisers, done = _optimisers(student), 0
    parts: list[nn.Module | torch.optim.Optimizer] = [student, *optimisers]
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu")
        for part, state in zip(parts, saved["states"], strict=True):
            part.load_state_dict(state)
        done = saved["steps"]
    batches, recent = Batches(corpus, seed=done), []
    weights = torch.tensor(list(_LOSS_WEIGHTS.values()), device=student.mask.device)
    for step in range(done + 1, steps + 1):
        losses = student(batches.draw(_PAIRS), bfloat16)
        student.zero_grad()
        (losses @ weights).backward()
        # Level, then falling over the last two fifths: a run can be lengthened until the fall begins.
        rate = _PEAK_RATE * min(step / 100, 1, 1 - math.sqrt(max(0, step / steps - 0.6) / 0.41))
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        recent.append(losses.detach())
        if step % _STEPS_A_CHECKPOINT == 0 or step == steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save({"states": [part.state_dict() for part in parts], "steps": step}, partial)
            partial.replace(checkpoint)
            means = zip(_LOSS_WEIGHTS, torch.stack(recent).mean(0).tolist(), strict=True)
            print(f"step {step}:", ", ".join(f"{name} {mean:.4f}" for name, mean in means), flush=True)
            recent = []
    return student.cpu().eval()
