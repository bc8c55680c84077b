"""When actions fire, on a simulated clock."""

import pytest
from simulated_house import CLASSES, House

from earmark.clients import Notice
from earmark.messages import InputStatus
from earmark.models.decisions import EventStart, SceneChange
from earmark.store.config.actions import DEAF, Action


@pytest.fixture
def house(tmp_path):
    house = House(tmp_path)
    house.status()
    return house


def test_each_occurrence_fires_once_and_for_s_only_if_it_lasts(house):
    for seconds in (2, 9, 30):
        house.ring(seconds)
        house.wait(6)
    assert house.fired == [("ring", 0), ("ring", 8), ("ring", 23), ("stuck", 33)]


@pytest.mark.parametrize("jump_s", [30 * 86400, -30 * 86400])
def test_a_scene_must_last_without_a_long_break_whatever_the_wall_clock_does(house, jump_s):
    house.decide(SceneChange, "shower")
    house.wait(590)
    house.decide(SceneChange, "unknown")
    house.wait(70)
    house.decide(SceneChange, "shower")
    house.clock_error = jump_s
    house.wait(2000)
    assert house.fired == [("light", 0), ("light", 660), ("fan", 1260)]


@pytest.mark.parametrize("stopped", [True, False])
def test_restarts_during_a_scene_repeat_nothing_and_keep_its_timer(house, stopped):
    house.decide(SceneChange, "shower")
    for _ in range(2):
        house.wait(300)
        house.stop_actions(stopped)
        house.wait(6)
        house.start_actions()
        house.stop_daemon(3)
        house.wait(3)
        house.decide(SceneChange, "unknown")
        house.wait(3)
        house.decide(SceneChange, "shower")
    house.wait(700)
    assert house.fired == [("light", 0), ("fan", 609)]  # the 9 s in which it was not heard do not count


def test_a_scene_does_not_go_on_while_its_input_is_lost(house):
    house.decide(SceneChange, "shower")
    house.wait(540)
    house.state = "no_input"
    house.wait(120)
    house.state = "listening"
    house.wait(200)
    assert house.fired == [("light", 0), ("warn", 553), ("fan", 723)]


def test_a_reload_during_a_sound_does_not_repeat_it(house):
    house.wait(30)
    house.ring(1, reason="reload")
    house.wait(1)
    house.ring(1)
    assert house.fired == [("ring", 30)]


def test_after_a_restart_only_the_recent_past_and_the_present_fire(house):
    house.stop_actions()
    house.ring(20)
    house.wait(100)
    house.ring(2)
    house.wait(30)
    house.start_actions()
    assert house.fired == [("ring", 152)]
    house.stop_actions()
    house.decide(EventStart, "bell")
    house.decide(SceneChange, "shower")
    house.wait(100)
    house.start_actions()
    assert sorted(house.fired[1:]) == [("light", 252), ("ring", 252), ("stuck", 252)]


def test_neither_a_first_start_nor_a_new_action_fires_for_a_scene_under_way(tmp_path):
    house = House(tmp_path)
    house.scene = "shower"
    house.status()
    house.wait(300)
    house.configure(*house.actions, Action(when=("shower",), run=("new",)))
    house.wait(400)
    assert house.fired == [("fan", 600)]


def test_a_frozen_daemon_makes_nothing_last_and_is_reported_once(house):
    house.decide(EventStart, "bell")
    house.wait(10, heartbeats=False)
    house.send(Notice(kind="silent", endpoint="", text=""))
    house.wait(1000, heartbeats=False)
    assert house.fired == [("ring", 0), ("warn", 20)]


def test_each_loss_of_hearing_fires_but_no_ordinary_restart(house):
    house.stop_daemon(3)
    for state, more in [("starting", {}), ("no_input", {}), ("listening", {"unheard": ("bell",)})]:
        house.state, house.more = state, more
        house.status()
        house.wait(60)
        house.state, house.more = "listening", {}
        house.status()
    assert house.fired == [("warn", 73), ("warn", 133)]


def test_an_action_can_be_for_one_input(house):
    house.configure(Action(when=("bell", DEAF), inputs=("porch",), run=("porch",)))
    house.decide(EventStart, "bell", "hall")
    house.decide(EventStart, "bell", "porch")
    usual = {"scene": None, "open_events": (), "classes": CLASSES, "level_dbfs": 0, "dropped_s": 0, "problem": None}
    for dead in ("hall", "porch"):
        states = {name: "no_input" if name == dead else "listening" for name in ("hall", "porch")}
        house.more = {"inputs": {name: InputStatus(state=state, **usual) for name, state in states.items()}}
        house.status()
        house.wait(30)
    assert house.fired == [("porch", 0), ("porch", 40)]


def test_a_pause_is_not_deaf_and_its_scene_does_not_go_on(house):
    house.decide(SceneChange, "shower")
    house.wait(500)
    house.state = "paused"
    house.wait(2000)
    assert house.fired == [("light", 0)]
