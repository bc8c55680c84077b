"""The training loop that every system shares: schedule, early stopping and checkpoints."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.utils.data import DataLoader

from ...errors import ConfigError, EarmarkError
from .batches import Batches
from .presets import Schedule
from .runs import read_state, write_state

CHECKPOINT_EVERY_S = 30.0
_WARM_UP = 0.05  # of the steps
_VALIDATIONS = 4  # in a run, since each one may have to embed every validation clip
_PATIENCE = 10  # validations without a new best


@dataclass(frozen=True)
class Job:
    objective: nn.Module  # (inputs, targets, progress from 0 to 1) -> loss
    batches: Batches
    schedule: Schedule
    validate: Callable[[], float] | None = None  # the AUC now; the best weights are kept
    validate_every: int | None = None  # steps; by default a few times a run
    constant_rate: bool = False


@dataclass
class RunState:
    steps: int  # to take in all
    learning_rate: float  # at its peak
    step: int = 0
    cpu_s: float = 0.0
    best_auc: float | None = None
    best_weights: dict[str, Any] | None = None
    since_best: int = 0

    @property
    def finished(self) -> bool:
        return self.step >= self.steps or self.since_best >= _PATIENCE


class Loop:
    """Resumes from the checkpoint if there is one, provided that it was made with the same settings."""

    def __init__(self, job: Job, device: torch.device, checkpoint: Path, settings: dict[str, Any]) -> None:
        self._job, self._device, self._checkpoint, self._settings = job, device, checkpoint, settings
        self._learnt = [parameter for parameter in job.objective.to(device).parameters() if parameter.requires_grad]
        self._optimiser = torch.optim.Adam(self._learnt, fused=True)
        self.state = RunState(job.schedule.steps, job.schedule.learning_rate)
        if checkpoint.exists():
            self._resume()

    def run(self, workers: int, on_step: Callable[[RunState, float], None]) -> None:
        job, state = self._job, self.state
        numbers = range(state.step * job.schedule.accumulate, state.steps * job.schedule.accumulate)
        batches = iter(DataLoader(job.batches, batch_size=None, sampler=numbers, num_workers=workers))
        validate_every = job.validate_every or math.ceil(state.steps / _VALIDATIONS)
        self._save()  # an unwritable folder should fail now, not after hours
        while not state.finished:
            began = time.process_time()
            loss = self._step(batches)
            state.step += 1
            if job.validate and (state.step % validate_every == 0 or state.finished):
                self._keep_if_best(job.validate())
            state.cpu_s += time.process_time() - began
            if time.monotonic() - self._saved_at >= CHECKPOINT_EVERY_S:
                self._save()
            on_step(state, loss)
        if state.best_weights:
            job.objective.load_state_dict(state.best_weights)

    def _step(self, batches: Any) -> float:
        job, state = self._job, self.state
        progress = state.step / state.steps
        torch.manual_seed(state.step)  # so a resumed run draws the same masks and noise
        job.objective.train()
        self._optimiser.zero_grad()
        total = 0.0
        for _ in range(job.schedule.accumulate):
            if isinstance(batch := next(batches), EarmarkError):
                self._save()
                raise batch
            with torch.autocast(self._device.type, torch.bfloat16, enabled=_has_bfloat16(self._device)):
                loss = job.objective(*(part.to(self._device) for part in batch), progress) / job.schedule.accumulate
            loss.backward()
            total += loss.item()
        if not math.isfinite(nn.utils.clip_grad_norm_(self._learnt, 5.0)):
            raise EarmarkError(f"Training diverged at step {state.step}. Repeat it with a lower --learning-rate.")
        warm_up = min(1.0, (state.step + 1) / (_WARM_UP * state.steps))
        factor = 1.0 if job.constant_rate else warm_up * (1 + math.cos(math.pi * progress)) / 2
        self._optimiser.param_groups[0]["lr"] = factor * state.learning_rate
        self._optimiser.step()
        return total

    def _keep_if_best(self, auc: float) -> None:
        state = self.state
        state.since_best += 1
        if state.best_auc is None or auc > state.best_auc:
            state.best_auc, state.since_best = auc, 0
            state.best_weights = copy.deepcopy(self._job.objective.state_dict())

    def _save(self) -> None:
        saved = {
            "settings": self._settings,
            "standing": vars(self.state),  # existing checkpoints have this key
            "weights": self._job.objective.state_dict(),
            "optimiser": self._optimiser.state_dict(),
        }
        write_state(self._checkpoint, saved)
        self._saved_at = time.monotonic()

    def _resume(self) -> None:
        saved = read_state(self._checkpoint)
        if changed := [key for key, value in self._settings.items() if saved["settings"].get(key) != value]:
            raise ConfigError(
                f"The run in {self._checkpoint.parent} was begun with other {' and '.join(changed)}. "
                "Repeat its first command to resume it, or choose another folder."
            )
        self._job.objective.load_state_dict(self._job.objective.state_dict() | saved["weights"])
        self._optimiser.load_state_dict(saved["optimiser"])
        self.state = RunState(**saved["standing"])


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
