"""One name for a sound, whatever the scores. No weights are used."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from earmark.models.events.listening.arbiter import Arbiter
from earmark.models.events.listening.scoring import Scores

THRESHOLD = 1.5
peaks = st.lists(st.integers(20, 90).map(lambda tenths: tenths / 10), min_size=2, max_size=6, unique=True)


def started(peaks, most_explained, veto=-np.inf, shape=(0.3, 0.7, 1, 0.9, 0.5, 0.1, 0, 0)):
    n = len(peaks)
    arbiter, is_open = Arbiter(np.where(np.eye(n), -np.inf, most_explained), np.zeros(n)), np.zeros(n, bool)
    for share in shape:
        claims, vetoes = share * np.array(peaks), np.full(n, veto * max(share, 0.01))
        arbiter.hear(Scores(claims - THRESHOLD, claims, vetoes - THRESHOLD, vetoes), is_open)
        passing = {k: claims[k] for k in np.flatnonzero((claims >= THRESHOLD) & ~is_open).tolist()}
        is_open[list(arbiter.admit(passing, np.zeros(n)))] = True
    return np.flatnonzero(is_open).tolist()


@given(peaks)
def test_of_classes_that_are_alike_only_the_best_starts(peaks):
    assert started(peaks, np.inf) == [np.argmax(peaks)]


@given(peaks)
def test_classes_that_explain_nothing_of_each_other_all_start(peaks):
    assert started(peaks, 0) == list(range(len(peaks)))


@given(peaks)
def test_a_correction_silences_a_class_only_where_it_is_the_better_match(peaks):
    assert started(peaks[:1], 0, veto=peaks[1]) == [0] * (peaks[0] > peaks[1])


def started_on(ticks, patience):
    """Each start's tick and class, for two classes that are alike."""
    arbiter, is_open = Arbiter(np.where(np.eye(2), -np.inf, np.inf), np.full(2, patience)), np.zeros(2, bool)
    none, starts = np.full(2, -np.inf), []
    for tick, claims in enumerate(np.array(ticks)):
        arbiter.hear(Scores(claims - THRESHOLD, claims, none, none), is_open)
        for k in arbiter.admit({k: 1.0 for k in range(2) if claims[k] >= THRESHOLD and not is_open[k]}, np.zeros(2)):
            is_open[k] = True
            starts.append((tick, k))
    return starts


def test_a_narrow_lead_at_the_onset_does_not_decide():
    assert started_on([(1.7, 1.3), (4, 3.9), (4.8, 5.6), (4.7, 5.5)], patience=0) == [(3, 1)]


def test_a_patient_class_is_judged_on_the_steady_part_of_a_sound():
    ticks = [(3, 1), (3.5, 2), (3.5, 3), *[(2.8, 3.8)] * 6]
    assert started_on(ticks, patience=0) == [(0, 0), (4, 1)]
    assert [k for _, k in started_on(ticks, patience=5)] == [1]


def test_a_patient_class_starts_as_soon_as_a_short_sound_is_over():
    assert started_on([(3, 0), (3, 0), (0, 0), (0, 0)], patience=7) == [(2, 0)]
