"""The page in Chromium, served by `earmark web`, in front of the real daemon."""

import subprocess
from types import SimpleNamespace

import household
import needs
import numpy as np
import pytest
from live_room import chirps, live_room
from loopback import free_port, listens
from running_daemon import EARMARK, PATIENCE_S, wait_until

from earmark.audio.wav import wav_bytes
from earmark.evaluation.demo_sounds import doorbell, microwave, rain, take
from earmark.kernels.timing import RATE
from earmark.store.config import load_config

needs.module("flask", extra="web")
needs.module("playwright", extra="test")

from axe_playwright_python.sync_playwright import Axe  # noqa: E402
from playwright.sync_api import expect, sync_playwright  # noqa: E402
from prometheus_client.parser import text_string_to_metric_families  # noqa: E402

expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=needs.program("chromium"))


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    port = free_port()
    with (
        live_room(tmp_path_factory.mktemp("room"), host="hall", web={"listen": port}) as room,
        subprocess.Popen([*EARMARK, "web", "-c", room.config], stderr=subprocess.PIPE, text=True) as server,
    ):
        try:
            link = household.earmark("web", "--link", "-c", room.config).stdout.strip()
            url, secret = link.split("#")
            wait_until(lambda: listens(port))
            yield SimpleNamespace(room=room, link=link, url=url, secret=secret)
        finally:
            server.terminate()
        (log,) = server.stderr.readlines()
        assert f"http://127.0.0.1:{port}/" in log
        assert secret not in log
        assert server.wait() == 0


@pytest.fixture
def page(browser, site):
    page = browser.new_page(viewport={"width": 360, "height": 740})
    page.set_default_timeout(PATIENCE_S * 1000)
    errors, urls = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: urls.append(request.url))
    page.goto(site.link)
    expect(page.locator("#state")).to_have_text("Listening")
    yield page
    page.close()
    assert errors == []
    assert [url for url in urls if not url.removeprefix("blob:").startswith(site.url) or site.secret in url] == []


def assert_usable_by_all(page):
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def start_enrolment(page, kind, name):
    page.get_by_role("button", name="Teach a sound").click()
    page.get_by_role("radio", name=kind).check()
    page.get_by_label("Name").fill(name)


def keep_first_take(page):
    page.get_by_role("button", name="Keep").first.click()
    expect(page.locator("#teach-status")).to_contain_text("in effect now")


def test_without_the_secret_it_asks_for_it(page, site):
    assert page.url == site.url
    page.evaluate("localStorage.clear()")
    page.reload()
    page.get_by_label("Link or secret").fill("a guess")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That is not the secret")).to_be_visible()
    expect(page.get_by_text("doorbell", exact=True)).to_have_count(0)
    page.get_by_label("Link or secret").fill(site.link)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("earmark hall")


def test_it_shows_what_is_heard_and_says_when_it_is_cut_off(page, site):
    site.room.play(rain(site.room.rng, 20), pause_s=0)
    expect(page.locator("#level-text")).to_contain_text("dB")
    expect(page.locator("#sounds summary").first).to_contain_text("fires at")
    expect(page.locator("#scene")).not_to_have_text("–")
    expect(page.locator("#scenes .name")).to_have_text(["rain", "fan"])
    expect(page.locator("#scenes .score").first).to_contain_text("%")
    brightest = "c => Math.max(...new Set(c.getContext('2d').getImageData(0, 0, c.width, c.height).data.filter(RED)))"
    wait_until(lambda: page.locator("#spectrogram").evaluate(brightest.replace("RED", "(_, i) => i % 4 == 0")) > 100)

    page.context.set_offline(True)
    expect(page.locator("#state")).to_have_text("No connection")
    expect(page.locator("#hearing")).to_have_text("Cannot hear")
    page.context.set_offline(False)
    expect(page.locator("#state")).to_have_text("Listening")


def test_a_detection_is_played_marked_and_counted(page, site):
    site.room.play(microwave(site.room.rng))
    expect(page.locator("#announcer")).to_contain_text("Heard microwave")
    row = page.locator("#detections li").first
    row.get_by_role("button", name="Play microwave").click()
    expect(row.locator(".playing")).to_be_visible()

    wrong = row.get_by_role("button", name="Wrong")
    wrong.click()
    expect(page.locator("#toast")).to_have_text("Saved as a counter-example. It is in effect now.")
    expect(wrong).to_have_attribute("aria-pressed", "true")
    assert load_config(site.room.config).events["microwave"].counter_examples
    page.locator("#sounds summary").first.click()
    assert_usable_by_all(page)
    wrong.click()
    expect(page.locator("#toast")).to_contain_text("The mark is removed")
    assert not load_config(site.room.config).events["microwave"].counter_examples

    text = page.request.get(f"{site.url}metrics", headers={"Authorization": f"Bearer {site.secret}"}).text()
    families = text_string_to_metric_families(text)
    values = {(sample.name, sample.labels.get("name")): sample.value for f in families for sample in f.samples}
    assert values["earmark_listening", None] == values["earmark_events_total", "microwave"] == 1


def test_sensitivity_is_set_from_the_keyboard(page, site):
    row = page.locator("#sounds li", has_text="doorbell")
    row.locator("summary").press("Enter")
    for _ in range(2):
        page.get_by_role("slider", name="Sensitivity of doorbell").press("ArrowRight")
    expect(row).to_contain_text("fires at 40%")
    assert load_config(site.room.config).events["doorbell"].sensitivity == 0.6


def test_a_sound_is_recorded_with_the_daemons_microphone(page, site):
    start_enrolment(page, "Sound", "timer")
    page.get_by_role("button", name="Record").click()
    ring = np.pad(chirps(site.room.rng), (RATE, 0))
    while not page.locator(".take").count():  # the page cannot tell just when the server began to record
        site.room.play(ring)
        page.wait_for_timeout(500)
    expect(page.locator(".take")).to_contain_text("tone at 3.3 kHz")
    expect(page.locator(".learnt span").first).to_be_visible()
    assert_usable_by_all(page)
    keep_first_take(page)
    page.get_by_role("button", name="Done").click()
    site.room.play(ring)
    expect(page.locator("#detections .name").first).to_have_text("timer")


def test_a_past_sound_is_offered_and_a_recording_can_be_stopped(page, site):
    site.room.play(doorbell(site.room.rng))
    start_enrolment(page, "Sound", "doorbell")
    page.get_by_role("button", name="It just happened").click()
    expect(page.locator(".take").first).to_contain_text("Heard as doorbell")

    page.get_by_role("radio", name="Background").check()
    page.get_by_role("button", name="Record").click()
    expect(page.locator("#recording-time")).not_to_have_text("0 s")
    with page.expect_response("**/record") as reply:
        page.get_by_role("button", name="Stop").click()
    assert not reply.value.json()[0]["description"].startswith("60")


def test_uploads_are_checked_one_by_one_and_their_names_stay_text(page, site, tmp_path):
    contents = {
        "<img src=x>.wav": wav_bytes(take(doorbell, site.room.rng)),
        "<b>notes.wav": b"notes",
        "huge.wav": bytes(2**25),
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    start_enrolment(page, "Sound", "sonnette d entrée")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload").click()
    chooser.value.set_files([tmp_path / name for name in contents])
    expect(page.locator("#teach-error")).to_contain_text("<b>notes.wav: It is damaged")
    expect(page.locator("#teach-error")).to_contain_text("huge.wav: It is over the limit of 32 MiB")
    expect(page.locator(".take")).to_contain_text("<img src=x>.wav")
    keep_first_take(page)
    assert "sonnette d entrée" in site.room.control.status().status.classes.events
