"""An event's model, from its takes, its labels, its counter-examples and the background. Other classes play no part."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ....audio.activity import LONGEST_PAUSE_S
from ....kernels.bands import N_BANDS
from ..audioset import LABELS, SCORED_AS
from ..encoding.views import Views
from ..listening.alarms import RHYTHMS
from ..listening.rule import HeadScorer, shipped_rule
from ..model import BANK_STEP, ClassSettings, EventModel, head_type
from .examples import ExampleFeatures
from .heads import HeadMaker, mean_row
from .offset import threshold_offset
from .vetoes import fit_vetoes

_MOST_BACKGROUND_ROWS = 2000
_MOST_VETOES = 500  # the latest are kept
_OWN_SHARE = 0.75  # background that is this like the takes, against their own mean, is the sound itself
_LABEL_PAUSE_S, _LABEL_LEVEL = 1.2, 10.0  # the level is that of a flat sound at about -40 dBFS
_PERCENTILES = 200


def fit_event(
    takes: Sequence[ExampleFeatures],
    counter_examples: Sequence[ExampleFeatures],
    background: Iterable[ExampleFeatures],
    views: Views,
    labels: Sequence[str] = (),
) -> EventModel:
    """No more than a few recordings' windows are held at a time. Labels need views with YAMNet."""
    facts = [
        (mean_row(one), mean_row(one, in_tune=True), one.duration_s, one.pause_s, one.steady_s, one.bands)
        for one in takes
    ]
    means, prototypes, durations_s, pauses_s, steady_s, spectra = (
        (list(column) for column in zip(*facts, strict=True)) if takes else [[]] * 6
    )
    mean = np.mean(means, 0) if takes else np.zeros(views.columns[-1].stop, np.float32)
    bands = np.sqrt(np.mean([one / one.max() for one in spectra] + [np.ones(N_BANDS)] * bool(labels), 0, np.float32))
    model = EventModel(
        heads=np.zeros(0, head_type(views.head_width, views.n_stages)),
        prototype=np.mean(prototypes or [mean], 0)[: views.first_width],
        bank_margins=np.zeros(0, np.float32),
        labels=np.array([LABELS.index(label) for label in labels], np.int64),
        duration_s=np.array(np.mean(durations_s or 0)),
        pause_s=np.array(max([min(one, LONGEST_PAUSE_S) for one in pauses_s] + list(map(_label_pause_s, labels)))),
        steady_s=np.array(0.0 if labels else min(steady_s, default=0.0)),
        bands=bands,
        level=np.array(min([one @ bands for one in spectra] + [_LABEL_LEVEL] * bool(labels))),
    )
    if not takes:  # each correction is set against the negatives that are near to itself
        makers = ((one, HeadMaker(mean_row(one), _rows([], len(mean)), views)) for one in counter_examples)
        return _with_vetoes(model, (veto for one, maker in makers for veto in fit_vetoes(one, model, maker, views)))
    pieces = _nearest_background(background, model.prototype)
    wrong = _nearest_background((one.only(one.as_recorded) for one in counter_examples), model.prototype)
    maker, offset = HeadMaker(mean, _rows(pieces + wrong, len(mean)), views), 0.0
    if counter_examples:
        unaware = HeadMaker(mean, _rows(pieces, len(mean)), views)
        offset = threshold_offset(takes, np.array(means), counter_examples, unaware, shipped_rule(views).threshold)
    model = _with_takes(model, takes, maker, views, offset)
    for example in counter_examples:
        maker.keep_out(model.heads, example)
    examples = chain(pieces, counter_examples)
    model = _with_vetoes(model, (veto for one in examples for veto in fit_vetoes(one, model, maker, views)))
    for take in takes if len(model.heads) > 1 + len(takes) else ():
        maker.keep_out(model.heads[1 + len(takes) :], take)
    return model


def _rows(pieces: list[ExampleFeatures], width: int) -> np.ndarray:
    return np.concatenate([np.empty((0, width)), *(piece.rows for piece in pieces)], dtype=np.float32)


def _with_vetoes(model: EventModel, vetoes: Iterable[np.ndarray]) -> EventModel:
    return replace(model, heads=np.concatenate([model.heads, *deque(vetoes, _MOST_VETOES)]))


def _label_pause_s(label: str) -> float:
    rhythm = RHYTHMS.get(SCORED_AS.get(label, ""))
    return rhythm.pause_s[1] if rhythm else _LABEL_PAUSE_S


def _with_takes(
    model: EventModel, takes: Sequence[ExampleFeatures], maker: HeadMaker, views: Views, offset: float
) -> EventModel:
    heads, margins, (shared, bank_scores) = [], np.array(-np.inf, np.float32), maker.shared(takes)
    shared["bias"] -= offset
    exemplars = (maker.exemplar(take.only(take.as_recorded)) for take in takes)
    for head, scores in chain([(shared, bank_scores - offset)], exemplars):
        heads.append(head)
        margins = np.maximum(margins, scores - HeadScorer(head, views, shipped_rule(views)).thresholds)
    ranks = (np.arange(_PERCENTILES) + 0.5) * BANK_STEP * margins.size
    return replace(model, heads=np.concatenate(heads), bank_margins=-np.sort(-margins)[ranks.astype(int)])


def false_alarm_share(settings: ClassSettings, views: Views) -> float | None:
    """The share of the bank's sounds whose best window passes the threshold, whatever their pitch."""
    if not settings.model.has_takes:
        return None
    return BANK_STEP * int((settings.model.bank_margins * shipped_rule(views).slope > settings.threshold_odds).sum())


def _nearest_background(background: Iterable[ExampleFeatures], prototype: np.ndarray) -> list[ExampleFeatures]:
    """Each piece, cut down to its windows that are most like the takes, until all fit in _MOST_BACKGROUND_ROWS.

    A long recording of a house holds the taught sound now and then, which is left out.
    """
    kept: list[tuple[ExampleFeatures, np.ndarray]] = []
    for piece in background:
        scores = piece.rows[:, : len(prototype)] @ prototype
        others = np.convolve(scores > _OWN_SHARE * (prototype @ prototype), np.ones(7))[3:-3] == 0
        kept += [(piece.only(others), scores[others])] if others.any() else []
        if sum(len(scores) for _, scores in kept) > 2 * _MOST_BACKGROUND_ROWS:
            least = np.sort(np.concatenate([scores for _, scores in kept]))[-_MOST_BACKGROUND_ROWS]
            kept = [(one.only(scores > least), scores[scores > least]) for one, scores in kept if scores.max() > least]
    return [piece for piece, _ in kept]
