import pytest

from earmark.evaluation.audacity import Label
from earmark.evaluation.scoring import evaluate


def rings(*starts):
    return [Label(start, start + 1, "bell") for start in starts]


def test_hits_misses_repeats_and_false_alarms():
    truth = [*rings(10, 20, 30), Label(40, 41, "BELL"), Label(50, 51, "cat")]
    result = evaluate(rings(9.2, 11.5, 18.5, 41.9, 50), truth, ["bell", "knock"], [], duration_s=1800)
    bell = result.events["bell"]
    assert (bell.found, bell.repeats, bell.missed_at_s, bell.false_alarms_at_s) == (2, 1, [20, 30], [18.5, 50])
    assert (result.recall, result.false_alarms_per_hour, result.ignored_labels) == (0.5, 4, ["cat"])
    assert (result.events["knock"].recall, result.scene_accuracy) == (None, None)


@pytest.mark.parametrize(("starts", "recall"), [((10, 11.5), 1), ((11,), 0.5)])
def test_each_of_two_close_labels_needs_its_own_detection(starts, recall):
    assert evaluate(rings(*starts), rings(10, 11.5), ["bell"], [], 60).recall == recall


def test_scene_accuracy_is_the_share_of_labelled_time():
    decided = [Label(2, 12, "rain"), Label(12, 25, "unknown"), Label(25, 40, "rain")]
    truth = [Label(0, 10, "rain"), Label(5, 10, "rain"), Label(10, 30, "unknown")]
    result = evaluate(decided, truth, [], ["rain", "fan"], 40)
    assert {name: score.accuracy for name, score in result.scenes.items()} == {"rain": 0.8, "unknown": 0.65}
    assert result.scene_accuracy == 0.7
