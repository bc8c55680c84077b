import pytest

from earmark.errors import ConfigError
from earmark.evaluation.labels import Label, format_labels, read_labels
from earmark.evaluation.scoring import evaluate

LABELS = [Label(1.5, 2.25, "front door"), Label(3, 3, "Tür")]
TEXT = format_labels(LABELS)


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


@pytest.mark.parametrize(
    "saved",
    [
        TEXT,
        "\ufeff" + TEXT.replace("\n", "\r\n\r\n"),
        TEXT.replace(".", ","),
        TEXT.replace("\t", "  "),
        TEXT.replace("door\n", "door\n\\\t200.0\t4000.0\n"),
        TEXT.replace("ü", "u\u0308"),
    ],
)
def test_labels_as_audacity_and_people_write_them(tmp_path, saved):
    (tmp_path / "a.txt").write_text(saved)
    assert read_labels(tmp_path / "a.txt") == LABELS


@pytest.mark.parametrize("line", ["0:05\t0:07\tbell", "5\t4\tbell", "bell\t1\t2", "nan\t1\tbell"])
def test_a_bad_label_is_named_by_its_line(tmp_path, line):
    (tmp_path / "a.txt").write_text(TEXT + line)
    with pytest.raises(ConfigError, match=r"a\.txt, line 3"):
        read_labels(tmp_path / "a.txt")
