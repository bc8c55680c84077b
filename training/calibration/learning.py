"""Training one calibrator by multiple-instance learning: a sound is found, or cries wolf, if any of its ticks fires."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from ...models.events.calibrators import N_CONTEXT, Calibrator
from ...models.events.occurrences import HYSTERESIS
from .trials import NEGATIVE, Trial

_HIDDEN = 48, 24
_TRIALS_A_STEP, _DECAY = 4, 1.5
_BAG_TICKS = 6
_EASY_SHARE = 0.04  # of the negatives that no view scores near the threshold
_FALSE_ALARM_COST, _LATE_COST, _BROKEN_COST = 2.0, 0.25, 0.5  # where a miss costs 1
_PROMPT_S = 0.95
_CONTEXT_NOISE = 0.12
_FACT_NOISE = 0.25  # in standard deviations; without it, the facts would let it learn the classes by heart


@dataclass(frozen=True)
class Bags:
    """Rows of inputs, in bags whose highest log-odds must lie on one side of a margin."""

    inputs: Tensor  # (n_rows, n_inputs)
    rows: Tensor  # (n_members,)
    bags: Tensor  # (n_members,)
    signs: Tensor  # (n_bags,)
    margins: Tensor
    costs: Tensor


def bags_of(trial: Trial, ticks: np.ndarray, n_inputs: int, score_columns: Sequence[int]) -> Bags:
    """From the `ticks` on which this calibrator decides."""
    rng, numbers = np.random.default_rng(0), np.arange(len(ticks))[:, None]
    truth, ages_s = trial.truth[:, trial.classes], trial.ages_s[:, trial.classes]
    is_hard = np.sort(trial.inputs[:, :, score_columns], 2)[:, :, -2:].astype(np.float32).mean(2) > -0.9
    kept = ticks[:, None] & ((truth >= 0) | ((truth == NEGATIVE) & (is_hard | (rng.random(truth.shape) < _EASY_SHARE))))
    tick, owner = (np.broadcast_to(x, truth.shape)[kept] for x in (numbers, trial.classes))
    truth, ages_s, is_hard = truth[kept], ages_s[kept], is_hard[kept]
    is_device = np.array([group.startswith(("device", "two", "label")) for group in trial.groups])[owner]
    kinds = (  # which rows, what makes a bag of them, and its sign, margin and cost
        ((truth < 0) & is_hard, tick // _BAG_TICKS, -1, 0, _FALSE_ALARM_COST),
        ((truth < 0) & ~is_hard, np.arange(len(tick)), -1, 0, _FALSE_ALARM_COST / _EASY_SHARE / 2),
        (truth >= 0, truth, 1, 0, 1),
        ((truth >= 0) & (np.abs(ages_s) < _PROMPT_S), truth, 1, 0, _LATE_COST),
        ((truth >= 0) & (ages_s > 1.5) & is_device, tick // 2, 1, -HYSTERESIS / 2, _BROKEN_COST / 4),
    )
    rows, bags, terms = [], [], np.empty((0, 3), np.float32)
    for members, keys, *term in kinds:
        names, own = np.unique(keys[members] * len(trial.groups) + owner[members], return_inverse=True)
        rows.append(np.flatnonzero(members))
        bags.append(own + len(terms))
        terms = np.vstack([terms, np.tile(np.array(term, np.float32), (len(names), 1))])
    arrays = trial.inputs[kept][:, :n_inputs].copy(), np.concatenate(rows), np.concatenate(bags), *terms.T
    return Bags(*map(torch.from_numpy, arrays))


def _loss(odds: Tensor, bags: Bags) -> Tensor:
    """A soft maximum, so that every tick of a bag learns."""
    sharpened = (2 * odds[bags.rows]).clamp(-60, 60).exp()
    highest = torch.zeros_like(bags.costs).index_add(0, bags.bags, sharpened).log() / 2
    return bags.costs @ softplus(-bags.signs * (highest - bags.margins))


def learn(batches: Sequence[Bags], fact_columns: Sequence[int], steps: int) -> Calibrator:
    torch.manual_seed(0)
    sample = torch.cat([batch.inputs[::20] for batch in batches]).float()
    mean, spread = sample.mean(0), sample.std(0) + 0.05
    first, second, last = nn.Linear(len(mean), _HIDDEN[0]), nn.Linear(*_HIDDEN), nn.Linear(_HIDDEN[1], 1)
    network = nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), last)
    nn.init.constant_(last.bias, -5)
    optimiser = torch.optim.AdamW([first.weight, second.weight, last.weight], weight_decay=_DECAY)
    optimiser.add_param_group({"params": [first.bias, second.bias, last.bias], "weight_decay": 0})
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps, pct_start=0.1)
    jitter = torch.zeros(len(mean))
    jitter[list(fact_columns)], jitter[:N_CONTEXT] = _FACT_NOISE, _CONTEXT_NOISE
    noise = torch.randn(max(len(batch.inputs) for batch in batches) + steps, len(mean)) * jitter - mean / spread
    for step in range(steps):
        optimiser.zero_grad()
        for k in torch.randint(len(batches), (_TRIALS_A_STEP,)).tolist():
            inputs = torch.addcdiv(noise[step : step + len(batches[k].inputs)], batches[k].inputs.float(), spread)
            with torch.autocast("cpu", torch.bfloat16):
                hidden = network[:-1](inputs)
            _loss(last(hidden.float())[:, 0], batches[k]).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        first.weight /= spread
        first.bias -= first.weight @ mean
        return Calibrator(tuple(torch.vstack([one.weight.T, one.bias]).numpy() for one in (first, second, last)))
