import pytest

from earmark.errors import ConfigError
from earmark.evaluation.audacity import Label, format_labels, read_labels

LABELS = [Label(1.5, 2.25, "front door"), Label(3, 3, "Tür")]
TEXT = format_labels(LABELS)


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
