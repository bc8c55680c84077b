"""Release 0.2.0's `actions:`, and the state that it saved when it was stopped 400 s into a shower."""

import shutil
from pathlib import Path

from simulated_house import CLASSES, House

from earmark.messages import InputStatus
from earmark.store.config.actions import DEAF, Action
from earmark.store.config.settings import load_config

RELEASE = Path(__file__).parent / "release-0.2.0/actions"


def test_every_key_means_what_it_did():
    assert load_config(RELEASE / "config.yaml").actions == (
        Action(when=("shower",), run=("light", "on")),
        Action(when=("shower",), inputs=("bath",), for_s=600, run=("fan", "on"), timeout_s=5),
        Action(
            when=("bell", DEAF),
            notify=("json://127.0.0.1:9/hook",),
            notify_file=RELEASE / "secrets/phone",
            message="{name} {input} {time} {confidence} {problem} {room}",
        ),
    )


def test_an_upgrade_during_a_scene_repeats_nothing_and_keeps_its_timer(tmp_path):
    house = House(tmp_path, *load_config(RELEASE / "config.yaml").actions)
    shutil.copy(RELEASE / "actions-state.json", tmp_path)
    bath = InputStatus(
        state="listening", scene="shower", open_events=(), classes=CLASSES, level_dbfs=0, dropped_s=0, problem=None
    )
    house.now, house.missed, house.more = 420, [], {"inputs": {"bath": bath}}
    house.start_actions()
    house.wait(400)
    assert house.fired == [("fan", 620)]  # the 20 s of the upgrade do not count
    assert "0123456789abcdef" in house.kept.cursor
