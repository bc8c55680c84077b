"""Training one calibrator by multiple-instance learning: a sound counts as detected if any of its ticks fires."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from ...models.events.listening.calibrators import Calibrator
from ...models.events.listening.context import N_CONTEXT
from .rendering import MASKED
from .trials import MACHINES, NEGATIVE, Trial

_HIDDEN = 48, 24
_TRIALS_A_STEP, _DECAY = 4, 1.5
_BAG_TICKS = 6
_EASY_SHARE = 0.04  # of the negatives that no view scores near the threshold
_PROMPT_S, _HOLD_ODDS = 0.95, -1.5
# Where a miss costs 1. Without a higher cost, the few sounds under a louder one would be given up.
_FALSE_ALARM_COST, _MASKED_MISS_COST, _LATE_COST, _BROKEN_COST = 2.0, 2.5, 0.2, 0.125
_DEVICE_STRICTNESS = 3.0  # times a false alarm's cost, in a quiet room, where a machine matches its takes closely
# Regularisation. The facts would let it learn the classes by heart, so they get noise, in standard deviations; and for
# a class that is no one machine, in a quiet room, it pays for straying from a linear rule.
_FACT_NOISE, _CONTEXT_NOISE, _STIFFNESS = 0.25, 0.12, 0.04


@dataclass(frozen=True)
class Columns:
    """The parts that a calibrator's inputs play."""

    count: int
    scores: Sequence[int]  # this tick's
    linear: Sequence[int]  # of the linear rule
    facts: Sequence[int] = ()
    unread: Sequence[int] = ()


@dataclass(frozen=True)
class Bags:
    """Rows of inputs, in bags whose highest log-odds must lie on one side of a margin."""

    inputs: Tensor  # (n_rows, n_inputs)
    plain: Tensor  # the rows that the linear rule is for
    rows: Tensor  # (n_members,)
    bags: Tensor  # (n_members,)
    signs: Tensor  # (n_bags,)
    margins: Tensor
    costs: Tensor


def bags_of(trial: Trial, ticks: np.ndarray, columns: Columns) -> Bags:
    """From the `ticks` on which this calibrator decides."""
    rng, numbers = np.random.default_rng(0), np.arange(len(ticks))[:, None]
    truth, ages_s = trial.truth[:, trial.classes], trial.ages_s[:, trial.classes]
    is_hard = np.sort(trial.inputs[:, :, columns.scores].astype(np.float32), 2)[:, :, -2:].mean(2) > -0.9
    kept = ticks[:, None] & ((truth >= 0) | ((truth == NEGATIVE) & (is_hard | (rng.random(truth.shape) < _EASY_SHARE))))
    tick, owner = (np.broadcast_to(x, truth.shape)[kept] for x in (numbers, trial.classes))
    truth, ages_s, is_hard, is_masked = (
        truth[kept],
        ages_s[kept],
        is_hard[kept],
        np.isin(trial.conditions, MASKED)[tick],
    )
    is_device = np.array([group.startswith(MACHINES) for group in trial.groups])[owner]
    may_last = is_device | (trial.groups[0] == "label")
    false_alarm = _FALSE_ALARM_COST * np.where(is_device & ~is_masked, _DEVICE_STRICTNESS, 1)
    kinds = (  # which rows, what makes a bag of them, and its sign, margin and cost
        ((truth < 0) & is_hard, tick // _BAG_TICKS, -1, 0, false_alarm),
        ((truth < 0) & ~is_hard, np.arange(len(tick)), -1, 0, false_alarm / _EASY_SHARE / 2),
        (truth >= 0, truth, 1, 0, np.where(is_masked, _MASKED_MISS_COST, 1)),
        ((truth >= 0) & (np.abs(ages_s) < _PROMPT_S), truth, 1, 0, _LATE_COST),
        ((truth >= 0) & (ages_s > 1.5) & may_last, tick // 2, 1, _HOLD_ODDS, _BROKEN_COST),
    )
    rows, bags, terms = [], [], np.empty((0, 3), np.float32)
    for members, keys, sign, margin, cost in kinds:
        _, firsts, own = np.unique((keys * len(trial.groups) + owner)[members], return_index=True, return_inverse=True)
        rows.append(np.flatnonzero(members))
        bags.append(own + len(terms))
        costs = np.broadcast_to(cost, len(tick))[members][firsts]
        terms = np.vstack([terms, np.transpose(np.broadcast_arrays(sign, margin, costs))], dtype=np.float32)
    inputs, plain = trial.inputs[kept][:, : columns.count].copy(), np.flatnonzero(is_hard & ~is_device & ~is_masked)
    return Bags(*map(torch.from_numpy, (inputs, plain, np.concatenate(rows), np.concatenate(bags), *terms.T)))


def _bag_loss(odds: Tensor, bags: Bags) -> Tensor:
    """A soft maximum, so that every tick of a bag learns."""
    sharpened = (2 * odds[bags.rows]).clamp(-60, 60).exp()
    highest = torch.zeros_like(bags.costs).index_add(0, bags.bags, sharpened).log() / 2
    return bags.costs @ softplus(-bags.signs * (highest - bags.margins))


def _straying(odds: Tensor, linear: Tensor) -> Tensor:
    """It counts only near the threshold."""
    return torch.sigmoid(torch.maximum(linear, odds).detach() + 4) @ (odds - linear).square()


def learn(batches: Sequence[Bags], columns: Columns, steps: int) -> Calibrator:
    torch.manual_seed(0)
    sample = torch.cat([batch.inputs[::20] for batch in batches]).float()
    mean, spread, jitter = sample.mean(0), sample.std(0) + 0.05, torch.zeros(columns.count)
    jitter[list(columns.facts)], jitter[:N_CONTEXT] = _FACT_NOISE, _CONTEXT_NOISE
    spread[list(columns.unread)], jitter[list(columns.unread)] = torch.inf, 0
    first, second, last = nn.Linear(columns.count, _HIDDEN[0]), nn.Linear(*_HIDDEN), nn.Linear(_HIDDEN[1], 1)
    network, rule = nn.Sequential(first, nn.ReLU(), second, nn.ReLU()), nn.Linear(len(columns.linear), 1)
    nn.init.constant_(last.bias, -5)
    nn.init.zeros_(rule.weight)
    optimiser = torch.optim.AdamW([first.weight, second.weight, last.weight], weight_decay=_DECAY)
    optimiser.add_param_group({"params": [first.bias, second.bias, last.bias, *rule.parameters()], "weight_decay": 0})
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps, pct_start=0.1)
    noise = torch.randn(max(len(batch.inputs) for batch in batches) + steps, columns.count) * jitter
    for step in range(steps):
        optimiser.zero_grad()
        for batch in (batches[k] for k in torch.randint(len(batches), (_TRIALS_A_STEP,)).tolist()):
            inputs = (batch.inputs - mean) / spread
            with torch.autocast("cpu", torch.bfloat16):
                hidden = network(inputs + noise[step : step + len(inputs)])
            odds = last(hidden.float())[:, 0]
            linear = (
                4 * rule(inputs[batch.plain][:, list(columns.linear)])[:, 0] - 5
            )  # it starts where the network does
            (_bag_loss(odds, batch) + _STIFFNESS * _straying(odds[batch.plain], linear)).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        first.weight.div_(spread)
        first.bias.sub_(first.weight @ mean)
        return Calibrator(tuple(torch.vstack([one.weight.T, one.bias]).numpy() for one in (first, second, last)))
