"""An event's model, from its takes, its labels, its counter-examples and the background. Other classes play no part."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ....kernels.bands import N_BANDS
from ....kernels.products import mixed_products, unit_rows
from ..audioset import LABELS
from ..encoding.views import Views
from ..model import N_FACTS, EventModel
from .examples import ExampleFeatures
from .heads import fit_head, take_means, weighted
from .vetoes import fit_vetoes, suspects

_MOST_ROWS = 3000  # of all the takes together
_MOST_BACKGROUND_ROWS = 2000
_MOST_GROUPS = 6
_LINK_QUANTILE = 0.985  # two takes are of one group if few of the bank's sounds are as near
_OWN_SHARE = 0.75  # background that is this like the takes, against their own mean, is the sound itself
_LABEL_PAUSE_S = 1.2
_SUSPECT_BACKGROUND = 0.5  # a score from which a piece of background gets a veto


def fit_event(
    takes: Sequence[ExampleFeatures],
    counter_examples: Iterable[ExampleFeatures],
    background: Iterable[ExampleFeatures],
    views: Views,
    labels: Sequence[str] = (),
) -> EventModel:
    """Each argument is read once, and a bounded number of rows is kept. Labels need views with YAMNet."""
    takes = [_thinned(take, _MOST_ROWS // len(takes)) for take in takes]
    n_features, width = views.columns[-1].stop, views.first_width
    pieces = _nearest_background(background, takes, views) if takes else []
    negatives = np.concatenate([np.empty((0, n_features)), *(piece.rows for piece in pieces)], dtype=np.float32)
    groups = [[takes[k] for k in group] for group in _groups(takes, views)]
    heads = [fit_head(group, negatives, views) for group in groups]
    n_views, n_slots = views.slots.shape
    weights, mixing, biases, own = (
        np.array([head[k] for head in heads], np.float32).reshape(-1, *shape)
        for k, shape in enumerate([(n_features,), (n_views, n_slots), (n_slots,), (3, n_slots)])
    )
    model = EventModel(
        weights=weights,
        mixing=mixing,
        biases=biases,
        own=own,
        facts=np.array([_facts(group, len(takes), views) for group in groups], np.float32).reshape(-1, N_FACTS),
        prototypes=np.array([weighted(group, slice(width)).mean for group in groups], np.float32).reshape(-1, width),
        vetoes=np.empty((0, width + 1), np.float32),
        labels=np.array([LABELS.index(label) for label in labels], np.int64),
        pause_s=np.array(max([float(take.pause_s) for take in takes] + [_LABEL_PAUSE_S] * bool(labels))),
        bands=np.sqrt(np.mean([take.bands for take in takes] + [np.ones(N_BANDS)] * bool(labels), 0, np.float32)),
    )
    score = partial(_rough_scores, model, views)
    unwanted = suspects(counter_examples, score, width) + suspects(pieces, score, width, _SUSPECT_BACKGROUND)
    return replace(model, vetoes=fit_vetoes(unwanted, takes, views))


def _thinned(example: ExampleFeatures, most: int) -> ExampleFeatures:
    if len(example.rows) <= most:
        return example
    return example.only(np.linspace(0, len(example.rows), most, endpoint=False).astype(int))


def _nearest_background(
    background: Iterable[ExampleFeatures], takes: Sequence[ExampleFeatures], views: Views
) -> list[ExampleFeatures]:
    """Each piece, cut down to its windows that are most like the takes, until all fit in _MOST_BACKGROUND_ROWS.

    A long recording of a house holds the taught sound now and then, which is left out.
    """
    columns = slice(views.first_width)
    guess, least = weighted(takes, columns).mean, -np.inf
    kept: list[tuple[ExampleFeatures, np.ndarray]] = []
    for piece in background:
        scores = piece.rows[:, columns] @ guess
        others = np.convolve(scores > _OWN_SHARE * (guess @ guess), np.ones(7))[3:-3] == 0
        kept += [(piece.only(others), scores[others])] if others.any() else []
        if sum(len(scores) for _, scores in kept) > 2 * _MOST_BACKGROUND_ROWS:
            least = np.sort(np.concatenate([scores for _, scores in kept]))[-_MOST_BACKGROUND_ROWS]
            kept = [(one.only(scores > least), scores[scores > least]) for one, scores in kept if scores.max() > least]
    return [piece for piece, _ in kept]


def _groups(takes: Sequence[ExampleFeatures], views: Views) -> list[np.ndarray]:
    """All the takes, and then each connected component of those that are alike, if there are several."""
    if len(takes) < 2:
        return [np.arange(1)] * len(takes)
    means, bank = unit_rows(take_means(takes, views.columns[0])), views.banks[0]
    thresholds = [np.quantile(bank.peaks(bank.scores(mean)), _LINK_QUANTILE) for mean in means]
    linked = (means @ means.T > np.minimum.outer(thresholds, thresholds)) | np.eye(len(takes), dtype=bool)
    names = np.arange(len(takes))
    while ((lowest := np.where(linked, names, len(takes)).min(1)) < names).any():
        names = lowest
    components = sorted((np.flatnonzero(names == name) for name in np.unique(names)), key=len, reverse=True)
    return [np.arange(len(takes)), *(components[:_MOST_GROUPS] if len(components) > 1 else ())]


def _facts(group: Sequence[ExampleFeatures], n_takes: int, views: Views) -> list[float]:
    pitches = weighted(group, views.columns[views.pitch])
    return [
        np.log(min(len(group), 5)),
        len(group) / n_takes,
        np.log(np.clip(np.mean([take.duration_s for take in group]), 0.1, 6)),
        pitches.costs @ pitches.rows.max(1),
    ]


def _rough_scores(model: EventModel, views: Views, rows: np.ndarray) -> np.ndarray:
    """The sum of the embeddings for the best head, or the best label's score."""
    scores = [(mixed_products(rows, model.weights, views.edges, model.mixing) + model.biases)[:, :, -1]]
    if len(model.labels):
        rare, spread = views.label_tails[:, model.labels]
        scores.append((rows[:, views.columns[-1]][:, model.labels] - rare) / spread)
    return np.hstack(scores).max(1)
