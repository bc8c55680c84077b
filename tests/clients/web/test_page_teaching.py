"""Teaching, and managing what was taught, in both browsers."""

import numpy as np
from live_room import chirps
from page_actions import (
    assert_in_plain_view,
    assert_usable_by_all,
    button,
    disturb,
    expect,
    keep,
    open_class,
    start_teaching,
    tap_twice,
)
from rigs.running_daemon import wait_until

from earmark.audio.wav import wav_bytes
from earmark.evaluation.demo_sounds import doorbell, rain, take
from earmark.kernels.timing import RATE
from earmark.store.config.settings import load_config
from earmark.store.sounds.archive import export_sounds
from earmark.store.sounds.folders import RecordingList, recordings_in
from earmark.store.sounds.parts import read_part


def upload(page, folder, contents):
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    page.locator("#file").set_input_files([folder / name for name in contents])


def files(site, name, kind="event"):
    return recordings_in(load_config(site.room.config), RecordingList(kind, name))


def test_a_recorded_take_outlasts_the_dialog_and_is_kept_once_although_a_reply_is_lost(page, site):
    start_teaching(page, "Sound", "unknown")
    expect(page.locator("#name-note")).to_have_text("earmark uses the name 'unknown' itself. Choose another.")
    page.locator("#record").click()
    expect(page.locator("#recording")).to_be_visible()
    ring, row = np.pad(chirps(site.room.rng), (RATE, 0)), page.locator("#takes .take")
    site.room.play(ring)
    expect(row).to_contain_text("tone at 3.3 kHz")
    expect(row.locator(".learnt span").first).to_be_visible()
    button(row, "Keep").click()
    expect(page.locator("#name")).to_be_focused()
    page.locator("#name").fill("timer")
    expect(page.locator("#name-note")).to_have_text("")

    page.get_by_role("radio", name="Scene").check()
    button(page, "1 take of timer not kept yet").click()
    button(page, "Done").click()
    expect(page.locator("#toast")).to_contain_text("1 take not kept yet")
    button(page.locator("#toast"), "Open").click()
    assert_usable_by_all(page)

    disturb(page, "keep$|takes$", "lost")
    button(row, "Keep").click()
    expect(page.locator("#teach-error")).to_contain_text("does not answer")
    disturb(page, "takes$", "lost")
    button(row, "Keep").press("Enter")
    expect(page.locator("#teach-status")).to_contain_text("Saved as timer. It is in effect now.")
    expect(page.locator("#teach-error")).to_have_text("")
    expect(button(row, "Kept")).to_be_focused()
    assert len(files(site, "timer")) == 1
    assert [found.name for found in site.room.detect(ring)] == ["timer"]


def test_a_recording_can_be_stopped_after_a_lost_reply_and_after_a_reload(page, site):
    start_teaching(page, "Scene", "cooking")
    disturb(page, "record$", "stalled")
    page.locator("#record").click()
    expect(button(page, "Stop")).to_be_visible()
    page.reload()
    expect(page.locator("#name")).to_have_value("cooking")
    button(page, "Stop").click()
    expect(page.locator("#takes .take")).to_have_count(1)
    page.locator("#record").click()
    button(page, "Stop").click()
    expect(page.locator("#takes .take")).to_have_count(2)
    button(page, "Discard").first.click()
    expect(page.locator("#takes .take")).to_have_count(1)


def test_past_sounds_and_every_past_stretch_of_a_scene_are_offered(page, site):
    site.room.play(rain(site.room.rng, 45))
    site.room.play(np.pad(doorbell(site.room.rng), (12 * RATE, 0)))
    start_teaching(page, "Sound", "doorbell")
    page.locator("#recent").click()
    expect(page.locator("#takes .take").first).to_contain_text("Heard as doorbell")
    page.get_by_role("radio", name="Scene").check()
    page.locator("#recent").click()
    expect(page.locator("#takes .take").nth(2)).to_contain_text("20.0 s")


def test_it_says_that_a_take_joins_a_class_and_warns_of_one_unlike_the_others(page, site, tmp_path):
    before = files(site, "doorbell")
    start_teaching(page, "Sound", "Doorbell")
    expect(page.locator("#name-note")).to_have_text("Adds to doorbell, which is taught already.")
    t = np.arange(RATE // 2) / RATE
    knock = take(lambda _: 0.3 * np.sin(1100 * t) * np.exp(-20 * t), site.room.rng)
    upload(page, tmp_path, {"knock.wav": wav_bytes(knock)})
    button(page, "Keep").click()
    expect(page.locator("#takes .error")).to_contain_text("unlike the other takes of 'doorbell'")
    assert files(site, "doorbell") == before
    button(page, "Keep anyway").click()
    expect(page.locator("#teach-status")).to_contain_text("Saved as doorbell.")
    assert len(files(site, "doorbell") - before) == 1


def test_uploads_stay_with_their_own_name_and_get_advice_for_the_page(page, site, tmp_path):
    contents = {
        "<img src=x>.wav": wav_bytes(np.pad(take(doorbell, site.room.rng), (0, 40 * RATE))),  # in two pieces
        "<b>notes.wav": b"notes",
        "silent.wav": wav_bytes(np.zeros(RATE)),
    }
    start_teaching(page, "Sound", "sonnette d'entrée")
    disturb(page, "uploads", "delayed")
    upload(page, tmp_path, contents)
    expect(page.locator("#teach-status")).to_contain_text("Uploading")
    button(page, "Done").click()
    button(open_class(page, "microwave"), "Add a take").click()
    disturb(page)
    page.evaluate("release()")
    expect(page.locator("#teach-error")).to_contain_text("<b>notes.wav: It is damaged")
    others = button(page, "2 takes of sonnette d'entrée not kept yet")
    expect(others).to_be_visible()
    expect(page.locator("#takes .take")).to_have_count(0)
    others.click()
    expect(page.locator("#name")).to_have_value("sonnette d'entrée")
    expect(page.locator("#takes .title")).to_have_text(["silent.wav", "<img src=x>.wav"])
    expect(page.locator("#takes .error").first).to_have_text("It is silent. Choose a file with sound in it.")


def test_keep_saves_the_part_that_the_sliders_show_under_the_files_own_name(page, site, tmp_path):
    start_teaching(page, "Sound", "Ann’s timer")
    disturb(page, r"takes/\w+$", "offline")
    sound = take(lambda rng: np.tile(chirps(rng), 3), site.room.rng)
    upload(page, tmp_path, {"Ann's egg timer.wav": wav_bytes(sound)})
    row = page.locator("#takes .take")
    expect(row.locator(".error")).to_contain_text("does not answer")
    disturb(page)
    button(row, "Try again").click()
    button(row, "Set part").click()
    row.get_by_label("From").fill("1")
    row.get_by_label("To").fill("2.5")
    keep(row)
    (file,) = files(site, "Ann’s timer")
    assert (file.name, read_part(file)) == ("Ann's egg timer.wav", (RATE, 5 * RATE // 2))
    button(page, "Done").click()
    button(open_class(page, "Ann’s timer"), "Remove sound").click()
    expect(page.locator("#toast")).to_contain_text("It is in effect now.")


def test_a_part_of_the_empty_room_cannot_be_kept(page, site):
    start_teaching(page, "Sound", "nothing")
    page.locator("#record").click()
    expect(page.locator("#recording")).to_be_visible()
    site.room.play(np.zeros(RATE))
    button(page, "Stop").click()
    row = page.locator("#takes .take")
    button(row, "Set part").click()
    row.get_by_label("From").fill("1")
    row.get_by_label("To").fill("2")
    button(row, "Learn this part").click()
    expect(row.locator(".part")).to_be_hidden()
    expect(row.locator(".error")).to_contain_text("stands out")
    expect(button(row, "Keep")).to_be_hidden()


def test_one_moment_is_kept_once_and_a_double_tap_removes_one_take(page, site):
    before = files(site, "doorbell")
    site.room.play(np.pad(doorbell(site.room.rng), (5 * RATE, 0)))
    start_teaching(page, "Sound", "doorbell")
    row = page.locator("#takes .take").first
    for outcome in ("Saved as doorbell.", "has that take already"):
        page.locator("#recent").click()
        expect(button(row, "Keep")).to_be_visible()
        assert outcome in keep(row)
        site.room.play(np.zeros(RATE))
    assert len(files(site, "doorbell")) == len(before) + 1

    button(page, "Done").click()
    disturb(page, "grade$", "offline")
    rows = open_class(page, "doorbell").locator(".take")
    expect(rows.locator(".set-part:enabled")).to_have_count(len(before) + 1)
    tap_twice(button(rows.first, "Remove"), pause_ms=500)
    expect(page.locator("#toast")).to_contain_text("It is in effect now.")
    assert len(files(site, "doorbell")) == len(before)
    tap_twice(button(page, "Undo"))
    expect(rows).to_have_count(len(before) + 1)


def test_back_closes_the_dialog_and_the_dialog_leaves_no_step_behind(page, site):
    for close in (lambda: page.evaluate("history.back()"), button(page, "Done").click):
        button(page, "Teach a sound").click()
        wait_until(lambda: page.evaluate("history.state"))
        close()
        expect(page.locator("#teach")).to_be_hidden()
        wait_until(lambda: not page.evaluate("history.state"))
        assert page.url == site.url


def test_a_file_over_the_limit_is_refused_before_it_is_sent(page, tmp_path):
    with (tmp_path / "long.wav").open("wb") as file:
        file.truncate(128 * 2**20 + 1)
    start_teaching(page, "Sound", "bell")
    disturb(page, "uploads", "offline")
    page.locator("#file").set_input_files(file.name)
    expect(page.locator("#teach-error")).to_have_text("long.wav: It is over the limit of 128 MiB.")


def test_a_take_is_graded_given_a_part_removed_and_brought_back(page, site):
    before = files(site, "microwave")
    row = open_class(page, "microwave")
    first = row.locator(".take").first
    button(first, "Set part").click()
    first.get_by_label("From").fill("0.5")
    first.get_by_label("To").fill("2.5")
    button(first, "Learn this part").click()
    expect(first).to_contain_text("You set the learnt part.")
    assert read_part(min(before)) == (RATE // 2, 5 * RATE // 2)
    expect(row.locator(".grade")).to_contain_text("Grade: ")
    expect(row.locator(".advice")).not_to_have_text("")

    disturb(page, "grade$", "offline")  # or each change would start another grading
    button(first, "Remove").click()
    expect(row.locator(".take")).to_have_count(len(before) - 1)
    expect(row.locator(".contents")).to_contain_text(f"{len(before) - 1} take")
    button(page, "Undo").click()
    expect(row.locator(".take")).to_have_count(len(before))
    assert files(site, "microwave") == before


def test_a_scene_opens_and_is_renamed_removed_exported_and_imported(page, site, tmp_path):
    disturb(page, "grade$", "offline")
    row = open_class(page, "fan")
    expect(row.locator(".description")).to_contain_text("10.0 s")
    button(row, "Rename").click()
    row.get_by_label("New name").fill("Rain")
    row.get_by_label("New name").evaluate("one => scrollBy(0, one.getBoundingClientRect().bottom - innerHeight + 90)")
    page.keyboard.press("Enter")
    expect(row.locator("form .error")).to_contain_text("taught already")
    assert_in_plain_view(row.locator("form .error"))
    row.get_by_label("New name").fill("Lüfter")
    page.keyboard.press("Enter")
    row = page.locator('#scenes li[data-key="Lüfter"]')
    expect(row.locator("summary")).to_be_focused()

    archive = tmp_path / "sounds.zip"
    archive.write_bytes(b"".join(export_sounds(load_config(site.room.config))))
    # Playwright does not see Firefox's downloads, so the file is caught on its way there.
    page.evaluate("() => { URL.createObjectURL = (blob) => ((window.exported = blob), 'about:blank') }")
    page.evaluate("() => { HTMLAnchorElement.prototype.click = () => {} }")
    button(page, "Export").click()
    expect(page.locator("#toast")).to_contain_text("Exported")
    assert page.evaluate("exported.size") == archive.stat().st_size
    button(row, "Remove scene").click()
    expect(page.locator("#scenes .name")).to_have_text(["rain"])
    expect(page.locator("#removals")).to_contain_text("the scene Lüfter")
    page.locator("#archive").set_input_files(archive)
    expect(page.locator("#toast")).to_contain_text("New: Lüfter. It is in effect now.")


def test_ready_made_sounds_say_how_to_get_yamnet(page):
    start_teaching(page, "Sound", "")
    page.get_by_text("choose a ready-made sound").click()
    expect(page.get_by_text("earmark download")).to_be_visible()
