from pathlib import Path

import household
import numpy as np
import pytest

from earmark.evaluation.demo_sounds import doorbell, quiet_room, take
from earmark.evaluation.grades import Measures, grade
from earmark.evaluation.grading import grade_classes
from earmark.store.config.settings import load_config
from earmark.store.enrolment.cache import Cache
from earmark.store.enrolment.engine import Enrolment
from earmark.store.sounds.recordings import write_wav

RNG = np.random.default_rng(5)
FOUND = {Path(f"{k}.wav"): 1.0 for k in range(5)}


@pytest.mark.parametrize(
    ("measured", "mark"),
    [
        ({"tested_s": 3600, "false_alarms": 1}, "good"),
        ({"tested_s": 3600, "false_alarms": 2}, "weak"),
        ({"tested_s": 60, "expected_per_hour": 5}, "weak"),
        ({"missed": [Path("1.wav")]}, "weak"),
        ({"missed": list(FOUND)}, "weak"),
    ],
)
def test_a_class_that_misses_its_takes_or_fires_often_is_not_good(measured, mark):
    assert grade("bell", "event", Measures(takes=FOUND, **measured)).grade == mark


def test_no_false_alarm_in_a_minute_gives_no_rate():
    assert grade("dog", "event", Measures(takes={}, tested_s=60)).false_alarms_per_hour is None


def test_false_alarms_are_counted_on_background_that_was_not_fitted_to(tmp_path):
    write_wav(tmp_path / "house.wav", np.concatenate([quiet_room(RNG, 10), take(doorbell, RNG), quiet_room(RNG, 50)]))
    config = load_config(household.make(tmp_path, background="house.wav").config)
    enrolment = Enrolment(config, Cache(config.state_dir))
    enrolment.run()
    bell, oven = grade_classes(enrolment, ["doorbell", "microwave"])
    assert (bell.false_alarms, bell.grade, "background" in bell.advice) == (1, "weak", True)
    assert (oven.false_alarms, oven.grade) == (0, "good")
    assert bell.tested_s == pytest.approx(83, abs=2)  # with the scenes' 20 s
