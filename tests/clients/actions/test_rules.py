"""`count`, `cooldown_s`, `hours`, `at: end` and the gaps in `for_s`, on a simulated clock."""

import itertools
import tempfile
import time
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated_house import House

from earmark.errors import ConfigError
from earmark.messages import Classes
from earmark.models.decisions import EventEnd, EventStart
from earmark.store.config.settings import parse_config

DAY_S = 86400


def action(rules):
    text = f"events: {{bell: {{examples: a}}}}\nscenes: {{shower: {{examples: b}}}}\nactions:\n- {{run: x, {rules}}}"
    return parse_config(text, Path("config.yaml")).actions[0]


def house_with(folder, rules):
    house = House(folder, action(rules))
    house.status()
    return house


def times(house):
    return [moment for _, moment in house.fired]


def ring_at(house, *moments):
    for moment in moments:
        house.wait(round(moment - house.now))
        house.ring(0)


def set_clock(house, local):
    house.clock_error += datetime.fromisoformat(local).timestamp() - house.wall


@pytest.fixture
def berlin(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        ("count: 3", "Add `within_s`"),
        ("within_s: 60", "Add `count`"),
        ("count: 2.5, within_s: 60", "whole number"),
        ("cooldown_s: 10 min", "no unit"),
        ("at: '22:00'", "under `hours`"),
        ("hours: 10pm-7am", "24-hour clock"),
        ("hours: '22:00-24:30'", "24-hour clock"),
        ("hours: '7:00-07:00'", "whole day"),
        ("attach: true", "only a notification"),
    ],
)
def test_a_bad_rule_is_named_with_its_line(rules, said):
    with pytest.raises(ConfigError, match=f"line 4.*{said}"):
        action(f"when: bell, {rules}")


def test_hours_are_read_as_typed():
    typed = ("22:00-07:00", "22:00 – 7:00", "0:00-24:00")
    assert [action(f"when: bell, hours: '{text}'").hours for text in typed] == [(1320, 420), (1320, 420), (0, 1440)]


def test_count_needs_that_many_in_any_such_time_and_then_starts_afresh(tmp_path):
    house = house_with(tmp_path, "when: bell, count: 3, within_s: 60")
    ring_at(house, 0, 40, 80, 95, 100, 105, 110)
    assert times(house) == [95, 110]


def test_one_sound_on_two_inputs_counts_once(tmp_path):
    house = house_with(tmp_path, "when: bell, count: 3, within_s: 60")
    for _ in range(5):
        for name in ("hall", "porch"):
            house.decide(EventStart, "bell", name)
            house.decide(EventEnd, "bell", name, duration_samples=0, reason="ended")
        house.wait(5)
    assert times(house) == [10]


@given(st.lists(st.tuples(st.integers(1, 25), st.sampled_from(["", "stop", "kill", "reboot", "+", "-"])), max_size=10))
def test_no_restart_or_change_of_clock_changes_a_count_or_a_cooldown(steps):
    with tempfile.TemporaryDirectory() as folder:
        house = house_with(Path(folder), "when: bell, count: 2, within_s: 15, cooldown_s: 30")
        for wait_s, upset in steps:
            house.clock_error += {"+": 30 * DAY_S, "-": -30 * DAY_S}.get(upset, 0)
            house.send(None)
            if upset:
                house.stop_actions(stopped=upset == "stop")
                house.clock_error += DAY_S * (upset == "kill")
                if upset == "reboot":
                    house.reboot()
                house.start_actions()
            ring_at(house, house.now + wait_s)
    wanted = []
    for before, moment in itertools.pairwise(itertools.accumulate(wait_s for wait_s, _ in steps)):
        if moment - before <= 15 and (not wanted or (moment - wanted[-1] >= 30 and before != wanted[-1])):
            wanted.append(moment)
    assert times(house) == wanted


def test_a_cooldown_runs_on_while_the_machine_is_off_and_after_its_clock_was_set(tmp_path):
    house = house_with(tmp_path, "when: bell, cooldown_s: 1000")
    ring_at(house, 0)
    house.clock_error = 30 * DAY_S
    house.wait(1)
    house.stop_actions(stopped=False)
    house.wait(600)
    house.reboot()
    house.start_actions()
    ring_at(house, 990, 1010)
    assert times(house) == [0, 1010]


@pytest.mark.parametrize("night", ["2027-01-10", "2027-03-28", "2027-10-31"])
def test_hours_are_local_also_when_summer_time_starts_or_ends(tmp_path, berlin, night):
    house = house_with(tmp_path, "when: bell, hours: '22:00-07:00'")
    for clock in ("00:00", "06:59", "07:00", "21:59", "22:00"):
        set_clock(house, f"{night}T{clock}")
        house.ring(1)
    assert [f"{datetime.fromtimestamp(one.time):%H:%M}" for one in house.conditions] == ["00:00", "06:59", "22:00"]


def test_what_lasts_into_the_hours_fires_then_but_a_mere_start_does_not(tmp_path):
    house = House(tmp_path, *(action(f"when: shower, hours: '22:00-07:00', for_s: {s}") for s in (0, 60)))
    set_clock(house, "2027-01-10T21:55")
    house.hear("shower", 600)
    assert times(house) == [300]


@pytest.mark.parametrize(
    ("heard_s", "wanted"),
    [
        ([200, 15, 200], [300]),  # talk over a running tap
        ([290, 20, 5], [310]),
        ([200, 70, 200], []),
        ([400, 15, 400], [300]),  # still the same occurrence
        ([400, 70, 400], [300, 770]),
        ([10, 40] * 20, []),  # washing up
    ],
)
def test_for_s_bridges_short_gaps(tmp_path, heard_s, wanted):
    house = house_with(tmp_path, "when: shower, for_s: 300")
    for scene, seconds in zip(itertools.cycle(["shower", "unknown"]), heard_s):
        house.hear(scene, seconds)
    assert times(house) == wanted
    assert [one.time for one in house.conditions[:1]] == [1.8e9] * bool(wanted)


def test_for_s_bridges_the_gaps_in_an_event_too(tmp_path):
    house = house_with(tmp_path, "when: bell, for_s: 10")
    for _ in range(10):
        house.ring(3)
        house.wait(1)
    assert times(house) == [10]


def test_at_end_fires_at_each_end_with_its_time_and_id(tmp_path):
    house = house_with(tmp_path, "when: [bell, shower], at: end")
    house.ring(5)
    house.hear("shower", 20)
    house.hear("unknown", 20)
    assert times(house) == [5, 25]
    assert [(one.time - 1.8e9, one.id) for one in house.conditions] == [(5, f"{house.stamper.run}-1"), (25, "")]


def test_a_washer_has_stopped_only_after_a_long_run_and_not_in_its_pauses(tmp_path):
    house = house_with(tmp_path, "when: shower, for_s: 600, at: end")
    for heard_s, quiet_s in [(300, 120), (400, 45), (400, 45), (100, 20)]:
        house.hear("shower", heard_s)
        house.hear("unknown", quiet_s)
    house.stop_actions(stopped=False)
    house.start_actions()
    house.wait(300)
    assert times(house) == [1470] and house.conditions[0].time == 1.8e9 + 1410


@pytest.mark.parametrize("upset", ["no_input", "paused", "stopped", "disabled"])
def test_what_can_no_longer_be_heard_has_not_ended(tmp_path, upset):
    house = house_with(tmp_path, "when: shower, at: end")
    house.hear("shower", 30)
    if upset == "stopped":
        house.stop_daemon(400)
    elif upset == "disabled":
        house.classes, house.scene = Classes(), "unknown"
    else:
        house.state = upset
    house.wait(400)
    house.state = "listening"
    house.hear("unknown", 400)
    assert house.fired == []


@pytest.mark.parametrize(("restarted", "wanted"), [("actions", 42), ("daemon", 108)])
def test_an_end_during_a_restart_is_not_lost(tmp_path, restarted, wanted):
    house = house_with(tmp_path, "when: shower, at: end")
    house.hear("shower", 30)
    if restarted == "actions":
        house.stop_actions()
        house.hear("unknown", 12)
        house.start_actions()
    else:
        house.stop_daemon(12)
        house.hear("unknown", 0)
    house.wait(400)
    assert times(house) == [wanted]


def test_the_end_of_deafness_is_hearing_again_but_no_ordinary_restart_or_pause(tmp_path):
    house = house_with(tmp_path, "when: deaf, at: end")
    for states in (["starting"], ["no_input", "paused"], ["no_input"]):
        for house.state in (*states, "listening"):
            house.wait(60)
    assert times(house) == [363]
