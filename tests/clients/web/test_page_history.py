"""A made-up week on the page, in both browsers. No daemon runs."""

from contextlib import closing
from datetime import date, datetime, time, timedelta

import pytest
import yaml
from page_actions import assert_in_plain_view, assert_usable_by_all, button, disturb, expect
from rigs.loopback import free_port
from web_server import served

from earmark.store.history.reader import Occurrence
from earmark.store.history.writer import HistoryWriter

LONG_NAME = "Waschmaschinenprogrammendesignalton im Keller"


def at(days_ago, hour):
    return (datetime.combine(date.today(), time()) + timedelta(days=-days_ago, hours=hour)).timestamp()


def rows():
    """Kind, name, input, start and duration. The history begins five days ago."""
    yield "outage", "killed", None, at(5, 6), 7200
    for input_name in ("hall", "porch"):
        yield "outage", "no_input", input_name, at(4, 0) - 3600, at(3, 1) - at(4, 0) + 3600
    yield "outage", "paused", "hall", at(3, 12), 1800
    yield from (("event", ("doorbell", "dog")[n % 2], "hall", at(2, 12) + 10 * n, 1) for n in range(300))
    yield "event", "doorbell", "hall", at(1, 11) + 30, 1
    yield from (("event", "<b>dog", "hall", at(1, 12) + 10 * n, 1) for n in range(45))
    yield "scene", "rain", "hall", at(1, 14), 1800
    yield "event", "doorbell", "hall", at(1, 16), 1  # marked wrong
    yield "outage", "no_input", "hall", at(1, 17), 600


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    config = tmp_path_factory.mktemp("house") / "config.yaml"
    events = {name: {"examples": "none"} for name in ("doorbell", "dog", LONG_NAME)}
    events["doorbell"]["counter_examples"] = "wrong"
    settings = {"events": events, "scenes": {"rain": {"examples": "none"}}, "web": {"listen": free_port()}}
    config.write_text(yaml.safe_dump(settings, sort_keys=False))
    (config.parent / "wrong").mkdir()
    with closing(HistoryWriter(config, "earlier", 90, False)) as writer:
        for n, (kind, name, input_name, start, duration_s) in enumerate(rows()):
            fields = {"input": input_name, "time": start, "duration_s": duration_s, "confidence": 0.9}
            writer.begin(Occurrence(id=f"earlier-{n}", kind=kind, name=name, **fields))
            if start == at(1, 16):
                (config.parent / f"wrong/mark_earlier-{n}.wav").touch()
    with served(config, browser) as site:
        site.config = config
        yield site


def go_back(page, days):
    for _ in range(days):
        button(page, "Previous day").click()


def chosen_cell(page, name):
    return page.locator("#week-rows tr").filter(has=page.get_by_text(name, exact=True)).locator(".chosen")


def test_it_gives_a_timeline_counts_without_what_was_wrong_and_a_filtered_list(page):
    go_back(page, 1)
    for name, text in {"doorbell": "1", "dog": "·", "rain": "30 min", "<b>dog": "45", "Not hearing": "10 min"}.items():
        expect(chosen_cell(page, name)).to_have_text(text)
    expect(page.locator("#lanes .track").first).to_have_attribute(
        "aria-label", "First at about 11:00, last at about 11:00"
    )
    page.get_by_text("List this day").click()
    names = ["earmark could not hear: no input", "doorbell", "<b>dog", "doorbell"]
    expect(page.locator("#day-list .name")).to_have_text(names)
    expect(button(page.locator("#day-list"), "Wrong")).to_have_attribute("aria-pressed", "true")
    page.locator("#history-name").select_option("rain")
    expect(page.locator("#day-list .when")).to_contain_text(["14:00 · hall · 30 min"])
    expect(page.locator("#week-rows th")).to_have_text(["rain", "Not hearing", "Uncertain", "Paused", "No history"])


def test_every_row_of_a_long_run_and_of_a_busy_day_can_be_reached(page):
    listed = page.locator("#day-list")
    go_back(page, 1)
    page.get_by_text("List this day").click()
    listed.get_by_text("45 times since").click()
    button(listed, "Show more of these").click()
    expect(listed.get_by_text("<b>dog")).to_have_count(45)
    expect(button(listed, "Show more of these")).to_be_hidden()

    go_back(page, 1)
    for count in (10, 30, 90, 270):
        expect(listed.locator(".detection")).to_have_count(count)
        listed.locator(".older").click()
    expect(listed.locator(".detection")).to_have_count(300)
    expect(listed.locator(".older")).to_be_hidden()


def test_time_that_was_not_heard_is_never_shown_as_quiet(page):
    page.get_by_text("List this day").click()
    go_back(page, 3)
    expect(chosen_cell(page, "Paused")).to_have_text("30 min")
    go_back(page, 1)
    expect(chosen_cell(page, "Not hearing")).to_have_text(f"{(at(3, 0) - at(4, 0)) / 3600:g} h")  # of two inputs
    expect(chosen_cell(page, "doorbell")).to_have_text("?")
    expect(page.locator("#day-list .name")).to_have_text(["earmark could not hear: no input"] * 2)
    page.locator("#history-name").select_option("doorbell")
    expect(page.locator("#day-list .empty")).to_have_text("earmark was not listening on this day.")
    go_back(page, 1)
    expect(chosen_cell(page, "Uncertain")).to_have_text("2 h")
    expect(chosen_cell(page, "Not hearing")).to_have_text("60 min")
    expect(page.locator("#day-list .empty")).to_have_text("Nothing was heard in 15 h of listening.")
    go_back(page, 1)
    expect(page.locator("#day-list .empty")).to_have_text("There is no history of this day.")
    expect(chosen_cell(page, "doorbell")).to_have_text("?")


def test_offline_a_day_never_shows_what_belongs_to_another(page):
    go_back(page, 1)
    page.get_by_text("List this day").click()
    expect(page.locator("#day-list .name").first).to_be_visible()
    expect(chosen_cell(page, "<b>dog")).to_have_text("45")
    disturb(page, ".", "offline")
    button(page, "Next day").click()
    expect(page.locator("#history-error")).to_contain_text("does not answer")
    expect(page.locator("#day")).to_have_text("Today")
    expect(page.locator("#day-list .name")).to_have_count(0)
    expect(page.locator("#lanes")).to_be_hidden()
    disturb(page)
    expect(chosen_cell(page, "<b>dog")).to_have_text("·")
    expect(page.locator("#lanes")).to_be_visible()


def test_todays_count_stays_in_view_beside_a_long_name_and_with_large_text(page):
    today = chosen_cell(page, LONG_NAME)
    for size in ("", "200%"):
        page.evaluate("size => document.documentElement.style.fontSize = size", size)
        expect(today).to_be_visible()
        today.evaluate("one => scrollBy(0, one.getBoundingClientRect().top - 450)")
        assert_in_plain_view(today)
    assert_usable_by_all(page)


def test_an_outage_ends_in_a_list_that_is_held(page, site):
    now, row = datetime.now().timestamp(), page.locator("#recent-list .detection", has_text="no signal")
    with closing(HistoryWriter(site.config, "later", 90, False)) as writer:
        writer.begin(Occurrence(id="long", kind="outage", name="no_signal", time=now - 600))
        expect(row).to_contain_text("still going")
        row.hover()
        writer.end("long", 540)
        expect(row).to_contain_text("9 min")


def test_the_public_server_is_named_before_any_topic_is_made(page):
    expect(page.locator("#phone-off")).to_contain_text("https://ntfy.sh")
    expect(page.get_by_text("That is a public server")).to_be_visible()
