"""Answering the daemon's questions, and correcting it, on the page."""

from event_sounds import beeps
from live_room import chirps
from page_actions import assert_usable_by_all, button, expect
from rigs.running_daemon import wait_until

from earmark.evaluation.demo_sounds import doorbell
from earmark.models.events.learning.rooms import at_speed
from earmark.store.config.settings import load_config
from earmark.store.sounds.folders import RecordingList, recordings_in


def count(site, kind, name="background"):
    return len(recordings_in(load_config(site.room.config), RecordingList(kind, name)))


def name_it(page, name):
    page.get_by_role("dialog").get_by_role("combobox").fill(name)
    page.keyboard.press("Enter")


def test_new_sounds_are_counted_played_and_named_or_ignored(page, site):
    card = page.locator("#questions")
    expect(card.locator("summary")).to_have_text("Questions none")
    for sound in [chirps(site.room.rng)] * 4 + [beeps(1300, 4) / 10] * 3:
        site.room.play(sound)
    expect(card.locator("summary")).to_have_text("Questions 2")
    card.locator("summary").click()
    expect(card).to_contain_text("This has sounded 4 times. What is it?")
    wait_until(lambda: card.locator("canvas").evaluate("one => one.height == 64"))
    button(card, "Play this sound").click()
    expect(button(card, "Play this sound")).to_contain_class("playing")
    assert_usable_by_all(page)

    button(card, "Name it…").click()
    assert_usable_by_all(page)
    button(page, "Cancel").click()
    button(card, "Name it…").click()
    name_it(page, "the dryer")
    expect(page.locator("#toast")).to_contain_text("Taught the dryer from 3 takes. It is in effect now.")
    assert [detection.name for detection in site.room.detect(chirps(site.room.rng))] == ["the dryer"]
    expect(card).to_contain_text("This has sounded 3 times.")
    button(card, "Ignore it").click()
    expect(page.locator("#toast")).to_contain_text("Saved as background. It is in effect now.")
    expect(card.locator("summary")).to_have_text("Questions none")


def test_a_doubt_is_settled_with_one_tap(page, site):
    before, bell = count(site, "event", "doorbell"), doorbell(site.room.rng)
    for step in range(1, 40):  # further and further out of tune, until it is in doubt
        site.room.play(at_speed(bell, 1 + 0.002 * step))
        if site.room.control.questions():
            break
    page.reload()
    expect(page.locator("#questions")).to_contain_text("Was this doorbell?")
    button(page, "Yes").click()
    expect(page.locator("#toast")).to_contain_text("Saved as doorbell. It is in effect now.")
    assert count(site, "event", "doorbell") == before + 1


def test_repeats_are_marked_at_once_and_a_wrong_one_teaches_what_it_was(page, site):
    for _ in range(2):
        site.room.play(doorbell(site.room.rng))
    page.reload()
    run = page.locator("#recent-list .rows > li").first
    run.locator("summary").click()
    button(run, "All wrong").click()
    expect(page.get_by_role("dialog")).to_contain_text("may silence a real 'doorbell' too")
    assert count(site, "counter_example", "doorbell") == 0
    name_it(page, "next door")
    expect(page.locator("#toast")).to_contain_text("is saved as a counter-example, and as a take of next door.")
    assert count(site, "counter_example", "doorbell") == count(site, "event", "next door") >= 2

    button(run, "It was…").first.click()
    name_it(page, "upstairs")
    expect(page.locator("#toast")).to_contain_text(
        "This doorbell is saved as a counter-example, and as a take of upstairs."
    )
    assert count(site, "event", "next door") == count(site, "counter_example", "doorbell") - 1
    button(page, "Undo").click()
    expect(page.locator("#toast")).to_contain_text("no longer marked")
    assert "upstairs" not in load_config(site.room.config).events
