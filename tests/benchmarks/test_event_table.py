"""The events paper's table, as its command prints it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers.event_claims import FIGURES, claims, verdict
from labelled_clips import write_classes
from rigs import needs

from earmark.training.paper.presets import SYSTEMS
from earmark.training.paper.protocol import Score

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("data"), n_classes=8, n_clips=8)


def table(*arguments):
    command = [sys.executable, BENCHMARKS / "event_table.py", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600)


def rows(text):
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("|")]
    return {name: rest for name, *rest in cells[2:]}


def test_the_papers_own_figures_bear_out_every_claim_that_is_tested():
    gaps = dict(claims(FIGURES))
    assert all(min(pair) > 0 for pair in gaps.values())
    # The gaps that its text quotes.
    assert gaps["bert beats pretrain-spectrogram"] == pytest.approx([0.9, 1.8])
    assert gaps["bert-linear beats protonet-spectrogram"] == pytest.approx([1.3, 0.9])
    assert gaps["animals: bert beats protonet-spectrogram"] == pytest.approx([1.5, 0.8])
    assert gaps["animals: bert-linear beats protonet-spectrogram"] == pytest.approx([4.1, 3.9])
    assert gaps["music: bert-linear beats protonet-spectrogram"] == pytest.approx([2.5, 2.9])


@pytest.mark.parametrize(
    ("means", "expected"), [((2, 2), "held"), ((-2, -2), "reversed"), ((2, 1), "undecided"), ((2, -2), "undecided")]
)
def test_a_claim_needs_both_intervals_on_one_side_of_zero(means, expected):
    assert verdict([Score(mean + np.tile([-10.0, 10.0], 100)) for mean in means]) == expected


def test_every_system_is_trained_without_the_test_classes_and_printed_beside_the_paper(data, tmp_path):
    needs.torch()
    held_out = ["--novel", "class0,class1,class2", "--mismatch", "animals=class6,class7"]
    done = table(data, "--runs", tmp_path, "--preset", "tiny", "--unlabelled", data / "class3", *held_out)
    assert done.returncode == 0, done.stderr
    heading, original, animals, verdicts = done.stdout.split("## ")
    assert "learn from 16 clips" in heading  # the one class that both tests train on, and the unlabelled clips
    assert [path.parts[-3] for path in tmp_path.glob("*/bert/model.pt")] == ["unsupervised"]
    assert "24 clips of 3 classes, with 2 other classes" in original
    assert "32 clips of 4 classes, with 2 other classes" in animals
    assert "400 of 400 tasks had fewer clips" in original
    assert list(rows(original))[: len(SYSTEMS)] == list(SYSTEMS)
    assert rows(original)["bert-linear"][2:4] == ["84.6", "92.1"]
    assert rows(animals)["bert-linear"][2:4] == ["68.5", "78.8"]
    assert len(rows(verdicts)) == 17
    assert {row[-1] for row in rows(verdicts).values()} <= {"held", "reversed", "undecided"}


def test_an_encoder_alone_gives_one_row(data):
    done = table(data, "--encoder", "builtin", "--novel", "class0,class3,class6")
    assert done.returncode == 0, done.stderr
    ((name, scores),) = rows(done.stdout).items()
    assert name == "builtin"
    assert min(float(score.split()[0]) for score in scores) > 70


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give --runs, --encoder or both"),
        (["--encoder", "builtin"], "--novel"),
        (["--encoder", "builtin", "--novel", "class0,clas1"], "no class clas1"),
        (["--encoder", "nowhere"], "nowhere"),
    ],
)
def test_a_mistake_gets_a_message(data, arguments, cause):
    done = table(data, *arguments)
    assert done.returncode == 2
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
