"""Two cameras heard live, paused and lost, and "Notify my phone", in both browsers."""

import time
from contextlib import ExitStack, closing

import household
import numpy as np
import pytest
import yaml
from ntfy_server import NtfyServer
from page_actions import assert_usable_by_all, button, expect
from rigs.cameras import RtspCamera
from rigs.loopback import free_port
from rigs.running_daemon import RunningDaemon, free_endpoint, wait_until
from web_server import served

from earmark.audio.wav import wav_bytes
from earmark.clients.web.access import secret_file
from earmark.evaluation.demo_sounds import doorbell, quiet_room
from earmark.store.atomic import write_atomically
from earmark.store.config.phone import load_phone


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    """The hall is quiet, and on the porch the doorbell rings every six seconds."""
    folder, rng = tmp_path_factory.mktemp("house"), np.random.default_rng(0)
    sounds = {name: quiet_room(rng, 6) for name in ("hall", "porch")}
    ring = doorbell(rng)
    sounds["porch"][-len(ring) :] += ring
    with ExitStack() as stack:
        cameras, ntfy = {}, stack.enter_context(NtfyServer(folder))
        for name, samples in sounds.items():
            (folder / f"{name}.wav").write_bytes(wav_bytes(np.tile(samples, 100)))
            cameras[name] = stack.enter_context(closing(RtspCamera(folder / f"{name}.wav", "Opus")))
        web = {"listen": free_port(), "ntfy_server": ntfy.url}
        actions = [{"when": "microwave", "notify": f"json://127.0.0.1:{free_port()}/a-secret-path"}]
        config = household.make(folder, publish={"endpoint": free_endpoint()}, web=web, actions=actions).config
        inputs = {name: {"url": camera.url} for name, camera in cameras.items()}
        config.write_text(config.read_text() + yaml.safe_dump({"inputs": inputs}))
        daemon = stack.enter_context(RunningDaemon(config))
        daemon.expect_state("listening")
        site = stack.enter_context(served(config, browser))
        site.config, site.control, site.cameras, site.ntfy = config, daemon.control, cameras, ntfy
        yield site


def fetch(page, site, path):
    response = page.request.get(site.url + path, headers={"Authorization": f"Bearer {site.secret}"})
    assert response.ok
    return response.text()


def test_a_sound_on_the_second_input_is_shown_live(page):
    expect(page.locator("#live-input")).to_have_value("hall")
    expect(page.locator("#hearing")).to_have_text("doorbell on porch")
    expect(page.locator('#sounds [data-key="doorbell"]')).to_contain_class("firing")


def test_one_input_is_paused_for_an_hour_then_all_until_they_are_resumed(page, site):
    page.get_by_label("What to pause").select_option("porch")
    page.get_by_label("For how long").select_option("for 1 hour")
    button(page, "Pause").click()
    expect(page.locator("#state")).to_have_text("Partly paused")
    until = site.control.status().status.inputs["porch"].paused_until
    assert 3300 < until.timestamp() - time.time() <= 3601
    expect(page.locator("#pauses")).to_contain_text(f"{until.astimezone():%H:%M}.")
    assert_usable_by_all(page)

    page.get_by_label("For how long").select_option("until I resume")
    button(page, "Pause").press("Enter")
    expect(page.locator("#pauses span")).to_have_text(["Listening is paused until you resume it."])
    expect(page.locator("#state")).to_have_text("Paused")
    expect(page.locator("#hearing")).to_have_text("Paused")
    expect(button(page, "Resume")).to_be_focused()
    assert "earmark_paused 1" in fetch(page, site, "metrics")
    button(page, "Resume").click()
    expect(page.locator("#state")).to_have_text("Listening")


def test_a_phone_is_set_up_and_gets_a_test_and_a_new_secret_retires_its_topic(page, site):
    expect(page.locator("#actions li")).to_have_text(["microwave: json"])
    assert "a-secret-path" not in fetch(page, site, "api/overview")
    expect(page.locator("#phone-public")).to_be_hidden()
    button(page, "Notify my phone").click()
    expect(page.locator("#toast")).to_contain_text("A test is sent")
    expect(page.locator("#phone-topic")).to_have_text(topic := load_phone(site.config).topic)
    assert len(site.ntfy.messages(topic)) == 1
    for name in ("doorbell", "When earmark cannot hear"):
        page.locator("#phone").get_by_role("switch", name=name).check()
    wait_until(lambda: load_phone(site.config).on == ("(deaf)", "doorbell"))
    assert_usable_by_all(page)

    page.goto("about:blank")
    assert "Notify my phone" in household.earmark("web", "--new-secret", "-c", site.config).stderr
    write_atomically(secret_file(site.config), site.secret.encode())
    page.goto(site.link)
    button(page, "Notify my phone").click()
    expect(page.locator("#toast")).to_contain_text("A test is sent")
    assert load_phone(site.config).topic != topic
    assert len(site.ntfy.messages(topic)) == 1
    expect(page.locator("#phone").get_by_role("switch", name="doorbell")).to_be_checked()


def test_one_dead_camera_is_named_and_the_other_is_still_heard(page, site):
    """It ends a camera, so it is the last."""
    site.cameras["hall"].process.kill()
    expect(page.locator("#state")).to_have_text("Partly deaf")
    expect(page.locator("#problems li").first).to_contain_text("hall")
    expect(page.locator("#hearing")).to_have_text("doorbell on porch")
