"""The scoring rule and the few-shot tasks, against the paper's text."""

import numpy as np
import pytest

from earmark.errors import ConfigError
from earmark.training.paper.protocol import FIVE_SHOT, ONE_SHOT, Score, auc, draw_tasks, probability, score_tasks

LABELS = np.repeat(list("abcdefghij"), 40)
SOURCES = np.array([str(k // 2) for k in range(400)])


def test_probability_is_equation_2_written_out():
    queries, positives, negatives = (np.random.default_rng(n).normal(size=(n, 8)) for n in (3, 5, 50))

    def mean_distance(query, support):
        return np.mean([1 - query @ row / np.linalg.norm(query) / np.linalg.norm(row) for row in support])

    near = np.exp([[-mean_distance(query, side) for side in (positives, negatives)] for query in queries])
    np.testing.assert_allclose(probability(queries, positives, negatives), near[:, 0] / near.sum(1))


def test_auc_counts_pairs_and_halves_ties():
    assert auc(np.array([0.9, 0.5]), np.array([0.1, 0.5, 0.7])) == pytest.approx(4.5 / 6)


def test_the_interval_is_that_of_the_mean_and_a_gap_is_paired():
    score = Score(np.tile([70.0, 90.0], 100))
    assert str(score) == "80.0 ± 1.4"
    assert str(score - Score(score.by_task - 2)) == "2.0 ± 0.0"


@pytest.mark.parametrize(("protocol", "shots", "negatives"), [(ONE_SHOT, 1, 10), (FIVE_SHOT, 5, 50)])
def test_tasks_have_the_papers_sizes_and_no_query_shares_a_recording_with_the_support(protocol, shots, negatives):
    tasks = draw_tasks(LABELS, SOURCES, protocol)
    assert len(tasks) == 200
    for task in tasks:
        names = [LABELS[way.support[0]] for way in task.ways]
        assert task.is_full(protocol)
        assert (len(set(names)), len(set(task.negatives))) == (5, negatives)
        assert set(names).isdisjoint(LABELS[task.negatives])
        heard = set(SOURCES[np.concatenate([task.negatives, *(way.support for way in task.ways)])])
        for name, way in zip(names, task.ways, strict=True):
            assert [len(set(part)) for part in vars(way).values()] == [shots, 15, 150]
            assert set(LABELS[way.support]) == set(LABELS[way.positive_queries]) == {name}
            assert name not in LABELS[way.negative_queries]
            assert heard.isdisjoint(SOURCES[np.concatenate([way.positive_queries, way.negative_queries])])


def test_knowing_the_class_scores_100_and_knowing_only_the_recording_scores_chance():
    tasks = draw_tasks(LABELS, SOURCES, ONE_SHOT)
    assert score_tasks(np.eye(10).repeat(40, 0), tasks).auc == 100
    assert score_tasks(np.random.default_rng(0).normal(size=(200, 64)).repeat(2, 0), tasks).auc == pytest.approx(
        50, abs=2
    )


def test_a_clip_with_two_labels_is_a_negative_for_neither():
    labels = [{"a", "b"}] * 10 + [{"c"}] * 10 + [{"d"}] * 10
    for task in draw_tasks(labels, [str(k) for k in range(30)], ONE_SHOT):
        assert not task.is_full(ONE_SHOT)
        for way in task.ways:
            assert all(labels[k].isdisjoint(labels[way.support[0]]) for k in (*way.negative_queries, *task.negatives))


@pytest.mark.parametrize(("labels", "sources"), [("aaaa", "1234"), ("aabb", "1122"), ("", "")])
def test_too_little_audio_is_refused(labels, sources):
    with pytest.raises(ConfigError, match="Too little audio"):
        draw_tasks(list(labels), list(sources), ONE_SHOT)
