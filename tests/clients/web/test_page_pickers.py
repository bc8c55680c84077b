"""Choosing an input and a ready-made sound, in both browsers."""

import os
import re
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
import yaml
from event_sounds import beep
from page_actions import button, disturb, expect, keep, open_class, start_teaching
from rigs import needs
from rigs.cameras import HttpCamera
from rigs.loopback import free_port
from rigs.running_daemon import RunningDaemon, free_endpoint, wait_until
from web_server import served

from earmark.audio.wav import wav_bytes
from earmark.evaluation.demo_sounds import doorbell, take
from earmark.store.config.settings import load_config
from earmark.store.history.reader import Occurrence
from earmark.store.history.writer import HistoryWriter

LEVELS_DB = {"hall": -50, "porch": -20}


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    """Each input is a camera that hums at its own level. YAMNet is installed."""
    config, env = tmp_path_factory.mktemp("house") / "config.yaml", {"EARMARK_YAMNET": str(needs.yamnet())}
    with ExitStack() as stack:
        inputs = {}
        for name, level_db in LEVELS_DB.items():
            hum = np.tile(beep(440, 10), 30) * 2**0.5 * 10 ** (level_db / 20)
            inputs[name] = {"url": stack.enter_context(closing(HttpCamera(wav_bytes(hum)))).url}
        settings = {"inputs": inputs, "publish": {"endpoint": free_endpoint()}, "web": {"listen": free_port()}}
        config.write_text(yaml.safe_dump(settings))
        stack.enter_context(RunningDaemon(config, env=env)).expect_state("listening")
        site = stack.enter_context(served(config, browser, os.environ | env))
        site.config = config
        yield site


def labels(site):
    return {name: event.labels for name, event in load_config(site.config).events.items()}


def test_the_live_view_a_recording_and_the_history_follow_the_chosen_input(page, site):
    expect(page.locator("#level-text")).to_have_text("−50 dB")
    page.locator("#live-input").select_option("porch")
    expect(page.locator("#level-text")).to_have_text("−20 dB")

    start_teaching(page, "Sound", "")
    expect(page.get_by_label("Record from")).to_have_value("porch")
    page.get_by_role("radio", name="Background").check()
    for name, level_db in LEVELS_DB.items():
        page.get_by_label("Record from").select_option(name)
        page.locator("#recent").click()
        expect(page.locator("#takes .description").first).to_contain_text(f"{level_db} dB")
    button(page, "Done").click()

    with closing(HistoryWriter(site.config, "earlier", 90, False)) as writer:
        for name, input_name in (("knock", "hall"), ("bark", "porch")):
            fields = {"time": time.time(), "duration_s": 1, "confidence": 0.9}
            writer.begin(Occurrence(id=name, kind="event", name=name, input=input_name, **fields))
    for input_name, name in (("hall", "knock"), ("porch", "bark")):
        page.get_by_label("Heard on").select_option(input_name)
        expect(page.locator("#week-rows th")).to_have_text([name, "Not hearing", "No history"])


def test_a_household_label_and_a_typed_one_are_added(page, site):
    start_teaching(page, "Sound", "")
    page.get_by_text("choose a ready-made sound").click()
    page.get_by_role("button", name=re.compile("^Baby cry")).click()
    expect(page.locator("#teach-status")).to_contain_text("baby cry now listens for “Baby cry, infant cry”. It is in")

    page.locator("#name").fill("pet")
    page.get_by_text("choose a ready-made sound").click()
    page.get_by_label("Search in your own words").fill("kettle")
    expect(page.locator("#label-advice")).to_contain_text("Record your own sound")
    expect(page.locator("#household button")).to_have_count(0)
    page.get_by_label("Search in your own words").fill("meoww")
    page.locator("#household").get_by_text("Meow", exact=True).click()
    expect(page.locator("#sounds .score")).to_contain_text(["fires at"] * 2)
    assert labels(site) == {"baby cry": ("Baby cry, infant cry",), "pet": ("Meow",)}


def test_a_label_joins_a_taught_sound_only_if_that_is_chosen_and_can_be_removed(page, site, tmp_path):
    (tmp_path / "ring.wav").write_bytes(wav_bytes(take(doorbell, np.random.default_rng(0))))
    disturb(page, "grade$", "offline")
    start_teaching(page, "Sound", "bell")
    page.locator("#file").set_input_files(tmp_path / "ring.wav")
    keep(page.locator("#takes .take"))
    for target, label, name in ((None, "Dog", "dog"), ("part of bell", "Knock", "bell")):
        page.get_by_text("choose a ready-made sound").click()
        expect(page.get_by_label("Add it as")).to_have_value("")
        if target:
            page.get_by_label("Add it as").select_option(target)
        page.locator("#household").get_by_text(label, exact=True).click()
        expect(page.locator("#teach-status")).to_contain_text(f"{name} now listens for “{label}”.")
        expect(page.locator("#teach-status")).to_contain_text("It is in effect now")
    assert (labels(site)["dog"], labels(site)["bell"]) == (("Dog",), ("Knock",))

    button(page, "Done").click()
    button(open_class(page, "bell"), "Remove the label Knock").click()
    expect(page.locator("#toast")).to_contain_text("no longer listens for “Knock”")
    assert labels(site)["bell"] == ()
    button(page, "Undo").click()
    expect(button(page, "Remove the label Knock")).to_be_visible()
    wait_until(lambda: labels(site)["bell"] == ("Knock",))


def test_the_starter_set_is_one_step_and_a_poor_label_leads_to_takes(page, site):
    start_teaching(page, "Sound", "")
    page.get_by_text("choose a ready-made sound").click()
    button(page, "Add the starter set").click()
    expect(page.locator("#teach-status")).to_contain_text("Added smoke alarm, carbon monoxide alarm")
    assert labels(site)["smoke alarm"] == ("Smoke detector, smoke alarm",)

    page.get_by_text("choose a ready-made sound").click()
    page.get_by_role("button", name=re.compile("^Drip.*needs takes")).click()
    expect(page.locator("#teach-status")).to_contain_text("It needs takes")
    expect(page.locator("#name")).to_have_value("drip")
