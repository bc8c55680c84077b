"""Watching, marking and the history, in both browsers."""

import signal

from page_actions import assert_in_plain_view, assert_usable_by_all, button, disturb, expect, open_class, tap_twice
from prometheus_client.parser import text_string_to_metric_families
from rigs.running_daemon import wait_until

from earmark.clients.teaching.detections import marks_of
from earmark.clients.web.access import detection_link, secret_file
from earmark.evaluation.demo_sounds import doorbell, microwave, rain
from earmark.store.atomic import write_atomically
from earmark.store.config.settings import load_config

# Playwright can move a finger only in Chromium. These are the events that Firefox sends for the same gesture.
SWIPE = """(slider, [x, y, dx, dy]) => {
  const send = (type, fields) => slider.dispatchEvent(Object.assign(new Event(type), fields));
  send("pointerdown", {pointerType: "touch", clientX: x, clientY: y});
  slider.value = dx > 9 ? 0.9 : 0.1;
  send("input");
  send("touchmove", {touches: [{clientX: x + dx, clientY: y + dy}]});
  send(dx > 9 ? "pointerup" : "pointercancel");
  send("touchend");
}"""
# The clip is looped, so that it still plays however late the test looks.
WATCH_PLAYER = """() => {
  const { play } = HTMLMediaElement.prototype;
  HTMLMediaElement.prototype.play = function () {
    return play.call((window.player = Object.assign(this, { loop: true })));
  };
}"""
HAS_BRIGHT_RED = """(canvas) => canvas.width && canvas.getContext("2d")
  .getImageData(0, 0, canvas.width, canvas.height).data.some((value, n) => n % 4 === 0 && value > 100)"""


def metrics(page, site):
    text = page.request.get(f"{site.url}metrics", headers={"Authorization": f"Bearer {site.secret}"}).text()
    families = text_string_to_metric_families(text)
    return {(sample.name, sample.labels.get("name")): sample.value for family in families for sample in family.samples}


def counter_examples(site, name):
    return load_config(site.room.config).events[name].counter_examples


def swipe(page, slider, dx, dy):
    box = slider.bounding_box()
    x, y = box["x"] + 0.08 * box["width"], box["y"] + box["height"] / 2
    if page.context.browser.browser_type.name != "chromium":
        return slider.evaluate(SWIPE, [x, y, dx, dy])
    finger = page.context.new_cdp_session(page)
    for step in range(11):
        points = [{"x": x + dx * step / 10, "y": y + dy * step / 10}]
        finger.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": points})
    page.wait_for_timeout(300)  # a finger that lifts while it moves flings the page on, from under the next touch
    return finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_an_outdated_link_keeps_the_secret_and_a_locked_page_holds_nothing_of_the_house(page, site):
    assert page.url == site.url
    page.goto("about:blank")
    page.goto(f"{site.url}#an-outdated-secret")
    expect(page.get_by_role("heading", level=1)).to_have_text("earmark hall")
    assert page.evaluate("localStorage.secret") == site.secret

    write_atomically(secret_file(site.room.config), b"a new secret, long enough")
    try:  # a panel may show the same words just before the page locks
        expect(page.locator("#lock-error")).to_contain_text("That is not the secret")
        assert not any(word in page.content() for word in ("hall", "microwave", "rain"))
    finally:
        write_atomically(secret_file(site.room.config), site.secret.encode())
    page.get_by_label("Link or secret").fill(site.link)
    page.keyboard.press("Enter")
    expect(page.locator("#state")).to_have_text("Listening")


def test_it_shows_what_is_heard_and_says_when_it_is_cut_off(page, site):
    site.room.play(rain(site.room.rng, 20), pause_s=0)
    expect(page.locator("#level-text")).to_contain_text("dB")
    expect(page.locator("#sounds summary").first).to_contain_text("fires at")
    expect(page.locator("#scene")).not_to_have_text("–")
    expect(page.locator("#scenes .name")).to_have_text(["rain", "fan"])
    expect(page.locator("#scenes .score").first).to_contain_text("%")
    wait_until(lambda: page.locator("#spectrogram").evaluate(HAS_BRIGHT_RED))

    disturb(page, ".", "offline")
    expect(page.locator("#state")).to_have_text("No connection")
    expect(page.locator("#hearing")).to_have_text("Cannot hear")
    disturb(page)
    expect(page.locator("#state")).to_have_text("Listening")


def test_a_request_to_a_frozen_server_times_out_and_the_page_recovers(page, site):
    site.server.send_signal(signal.SIGSTOP)
    try:
        expect(page.locator("#problems")).to_contain_text("The Pi does not answer")
    finally:
        site.server.send_signal(signal.SIGCONT)
    expect(page.locator("#state")).to_have_text("Listening")


def test_a_mark_is_confirmed_by_name_and_undone_and_its_message_hides_no_button(page, site):
    expect(page.locator("#recent-list :is(.empty, li):visible").first).to_be_visible()
    site.room.play(microwave(site.room.rng))
    expect(page.locator("#announcer")).to_contain_text("Heard microwave")
    row = page.locator("#recent-list .detection").first
    page.evaluate(WATCH_PLAYER)
    play = button(row, "Play microwave")
    play.click()
    expect(play).to_contain_class("playing")
    wait_until(lambda: page.evaluate("window.player?.currentTime > 0"))
    play.click()
    expect(play).not_to_contain_class("playing")
    assert page.evaluate("player.paused")

    wrong = button(row, "Wrong")
    wrong.click()
    expect(page.get_by_role("dialog")).to_contain_text("may silence a real 'microwave' too")
    assert not counter_examples(site, "microwave")
    button(page, "Only mark it wrong").click()
    expect(page.locator("#toast")).to_contain_text("This microwave is saved as a counter-example. It is in effect now.")
    expect(wrong).to_have_attribute("aria-pressed", "true")
    assert counter_examples(site, "microwave")
    button(page, "Undo").click()
    expect(page.locator("#toast")).to_contain_text("no longer marked. It is in effect now.")

    toast = page.locator("#toast").bounding_box()
    page.evaluate("y => scrollBy(0, y)", wrong.bounding_box()["y"] - toast["y"])
    page.locator("#toast-action").evaluate("one => one.hidden = true")
    box = wrong.bounding_box()
    assert abs(box["y"] - toast["y"]) < 2
    page.mouse.click(box["x"] + 10, box["y"] + 10)
    expect(page.locator("#toast-text")).to_have_text("")
    expect(wrong).to_have_attribute("aria-pressed", "false")
    assert not counter_examples(site, "microwave")
    values = metrics(page, site)
    assert values["earmark_listening", None] == values["earmark_events_total", "microwave"] == 1


def test_rows_hold_still_under_the_pointer_or_the_focus_and_repeats_are_folded(page, site):
    site.room.play(microwave(site.room.rng))
    page.reload()
    first = page.locator("#recent-list .detection").first
    button(first, "Wrong").hover()
    place = first.bounding_box()
    site.room.play(doorbell(site.room.rng))
    expect(button(page, "Show 1 new")).to_be_visible()
    button(first, "Wrong").focus()
    page.keyboard.press("Shift+Tab")
    page.mouse.move(0, 0)
    site.room.play(doorbell(site.room.rng))
    expect(button(page, "Show 2 new")).to_be_visible()
    assert (first.bounding_box(), first.locator(".name").inner_text()) == (place, "microwave")

    button(page, "Show 2 new").click()
    run = page.locator("#recent-list .rows > li").first
    run.get_by_text("2 times since").click()
    expect(run.locator(".name")).to_have_text(["doorbell"] * 2)
    open_class(page, "doorbell")
    assert_usable_by_all(page)


def test_after_a_tap_on_play_a_new_sound_is_announced_on_screen_and_then_shown(page, site):
    site.room.play(microwave(site.room.rng))
    page.reload()
    page.evaluate(WATCH_PLAYER)
    first = page.locator("#recent-list .detection").first
    play = button(first, "Play microwave")
    play.click()
    page.mouse.move(0, 0)
    play.evaluate("one => scrollBy(0, one.getBoundingClientRect().top - 70)")  # the list's heading is off screen
    site.room.play(doorbell(site.room.rng))
    assert_in_plain_view(button(page, "Show 1 new"))
    page.evaluate("player.loop = false")
    expect(first.locator(".name")).to_have_text("doorbell")


def test_a_link_opens_its_detection_and_a_double_tap_marks_it_once(page, site):
    (detection,) = site.room.detect(doorbell(site.room.rng))
    site.room.play(microwave(site.room.rng))
    web = load_config(site.room.config).web
    page.goto(detection_link(web, "gone"))
    expect(page.locator("#linked-list")).to_contain_text("no longer remembered")
    page.goto(detection_link(web, detection.id))
    expect(page.locator("#linked-list .name")).to_have_text("doorbell")
    right = button(page.locator("#linked-list"), "Right")
    assert_in_plain_view(right)
    tap_twice(right)
    expect(page.locator("#toast")).to_contain_text("is saved as an example. It is in effect now.")
    assert marks_of(load_config(site.room.config), "doorbell")[detection.id][0] == "right"
    right.click()
    expect(page.locator("#toast")).to_contain_text("no longer marked. It is in effect now.")


def test_undo_is_the_next_tab_stop_and_the_focus_then_returns(page, site):
    site.room.play(microwave(site.room.rng))
    page.reload()
    row = page.locator("#recent-list .detection").first
    button(row, "Right").press("Enter")
    expect(page.locator("#toast")).to_contain_text("saved as an example")
    page.keyboard.press("Tab")
    expect(button(page, "Undo")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("no longer marked. It is in effect now.")
    expect(button(row, "Right")).to_be_focused()

    button(row, "Right").press("Enter")
    expect(page.locator("#toast")).to_contain_text("saved as an example")
    for _ in ("Undo", "Close", "Wrong"):
        page.keyboard.press("Tab")
    expect(button(row, "Wrong")).to_be_focused()
    button(page, "Undo").click()
    expect(page.locator("#toast")).to_contain_text("no longer marked. It is in effect now.")


def test_a_class_that_is_switched_off_is_not_heard_and_is_no_fault(page, site):
    row = open_class(page, "doorbell")
    row.get_by_role("switch", name="Listen for it").uncheck()
    expect(page.locator("#toast")).to_contain_text("doorbell is switched off. It is in effect now.")
    expect(row.locator(".score")).to_have_text("switched off")
    assert site.room.detect(doorbell(site.room.rng)) == []
    expect(page.locator("#state")).to_have_text("Listening")
    row.get_by_role("switch", name="Listen for it").check()
    expect(row.locator(".score")).to_contain_text("fires at")


def test_sensitivity_follows_keys_and_a_sideways_finger_but_not_a_scroll(page, site):
    row = open_class(page, "doorbell")
    slider = page.get_by_role("slider", name="Sensitivity of doorbell")
    before = site.room.control.live().thresholds["doorbell"]
    for _ in range(3):
        slider.press("ArrowRight")
    expect(page.locator("#toast")).to_contain_text("Sensitivity of doorbell is 65%. It is in effect now.")
    threshold = site.room.control.live().thresholds["doorbell"]
    assert threshold < before - 0.01
    expect(row.locator(".score")).to_contain_text(f"fires at {threshold:.0%}")
    page.locator("#toast-text").click()

    slider.evaluate("one => one.scrollIntoView({block: 'center'})")
    swipe(page, slider, 6, -150)
    expect(slider).not_to_have_attribute("data-held", "")  # it stays held until a change is saved
    expect(row.locator(".value")).to_have_text("65%")
    assert load_config(site.room.config).events["doorbell"].sensitivity == 0.65

    slider.evaluate("one => one.scrollIntoView({block: 'center'})")
    swipe(page, slider, 250, 0)
    wait_until(lambda: load_config(site.room.config).events["doorbell"].sensitivity > 0.8)
    button(page, "Undo").click()
    wait_until(lambda: load_config(site.room.config).events["doorbell"].sensitivity == 0.65)


def test_it_is_not_green_while_a_taught_class_cannot_be_heard(page, site):
    text = site.room.config.read_text()
    site.room.config.write_text(text.replace("events:\n", "events:\n  gone: {examples: [nowhere]}\n"))
    site.room.control.reload()
    expect(page.locator("#state")).to_have_text("Partly deaf")
    expect(page.locator("#problems")).to_contain_text("gone")
    assert metrics(page, site)["earmark_listening", None] == 0
    site.room.config.write_text(text)
    site.room.control.reload()


def test_a_frozen_and_a_stopped_daemon_are_named_in_view_and_what_was_heard_stays(page, site):
    """It ends the daemon, so it is the last."""
    (detection,) = site.room.detect(microwave(site.room.rng))
    wait_until(lambda: list(site.room.config.parent.glob(f"history-clips/*/{detection.id}.wav")))
    expect(page.locator("#state")).to_have_text("Listening")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    site.room.daemon.process.send_signal(signal.SIGSTOP)
    expect(page.locator("#state")).not_to_have_text("Listening")
    assert page.locator("#state").inner_text() == "Not answering"
    expect(page.locator("#problems").get_by_text("The daemon does not answer")).to_be_in_viewport()

    site.room.stop()
    page.reload()
    expect(page.locator("#state")).to_have_text("Not running")
    expect(page.locator("#scenes .name")).to_have_text(["rain", "fan"])
    button(page.locator("#recent-list .detection.event").first, "Wrong").click()
    button(page, "Only mark it wrong").click()
    expect(page.locator("#toast")).to_contain_text("microwave is saved as a counter-example. No daemon is running")

    for clip in site.room.config.parent.glob("history-clips/*/*.wav"):
        clip.unlink()
    wrong = button(page.locator("#recent-list .detection.event").first, "Wrong")
    wrong.click()
    expect(page.locator("#toast")).to_contain_text("no longer marked")
    button(page, "Undo").click()  # the only copy of its audio is now among the removals
    expect(page.locator("#toast")).to_contain_text("microwave is saved as a counter-example")
    expect(wrong).to_have_attribute("aria-pressed", "true")
