"""The real daemon on real PortAudio and a private sound server, and what goes wrong with microphones."""

import signal
from contextlib import contextmanager
from itertools import groupby

import household
import numpy as np
import pytest
from quirks import patient_pipe, quirky_card, site
from rigs.running_daemon import RunningDaemon, children_of, free_endpoint, is_alive, wait_until
from rigs.virtual_microphone import VirtualMicrophone

from earmark.clients import Event, Notice, Status
from earmark.evaluation.demo_sounds import doorbell, quiet_room, rain
from earmark.kernels.timing import HOP, RATE
from earmark.models.decisions import EventStart
from earmark.models.pipeline import Pipeline


@pytest.fixture
def microphone():
    with VirtualMicrophone() as microphone:
        yield microphone


@contextmanager
def daemon_on(microphone, folder, env=None, **settings):
    home = household.make(folder, publish={"endpoint": free_endpoint()}, **settings)
    with RunningDaemon(home.config, env=microphone.env | (env or {})) as daemon:
        daemon.home = home
        yield daemon


def ring(before_s=1.5, after_s=2.0):
    rng = np.random.default_rng(3)
    samples = np.pad(doorbell(rng), (round(before_s * RATE), round(after_s * RATE)))
    return samples + quiet_room(rng, len(samples) / RATE)


def expect_problem(daemon, state, text):
    return daemon.expect(Status, state=state, problems=lambda problems: any(text in one for one in problems))


def test_a_subscriber_gets_the_events_and_scenes_that_a_microphone_hears(tmp_path, microphone):
    with daemon_on(microphone, tmp_path) as daemon:
        daemon.expect_state("listening")
        # A scene may take 13 s to be named, and the stream's own rain lasts 8.
        microphone.play(np.concatenate([rain(np.random.default_rng(0), 6), daemon.home.samples]), wait=False)
        daemon.expect(Event, name="microwave", state="end")
        wait_until(lambda: daemon.control.status().status.scene == "fan")
        (capture,) = children_of(daemon.process.pid)
        assert daemon.stop() == 0
    assert [(e.name, e.state, e.reason) for e in daemon.events] == [
        (name, *part) for name in ("doorbell", "microwave") for part in (("start", None), ("end", "ended"))
    ]
    assert [scene.name for scene in daemon.scenes if scene.name != "unknown"] == ["rain", "fan"]
    first, second = daemon.home.events
    assert daemon.events[2].offset_s - daemon.events[0].offset_s == pytest.approx(
        second.start_s - first.start_s, abs=0.6
    )
    assert not is_alive(capture)


def test_a_card_with_only_44100_hz_stereo_32_bit_gives_the_decisions_of_16_khz_mono(tmp_path):
    card = quirky_card(tmp_path, only_rate=44_100)
    with (
        VirtualMicrophone(44_100, sample_format="s32le") as microphone,
        daemon_on(microphone, tmp_path, card) as daemon,
    ):
        daemon.expect_state("listening")
        samples = daemon.home.samples[2 * RATE : 8 * RATE]
        microphone.play(samples, wait=False)
        end = daemon.expect(Event, state="end")
        daemon.stop()
    pipeline = Pipeline(household.model_set())
    decisions = pipeline.push(samples) + pipeline.finish()
    assert daemon.starts() == [one.name for one in decisions if isinstance(one, EventStart)] == ["doorbell"]
    (duration,) = [one.duration_samples for one in decisions if hasattr(one, "duration_samples")]
    assert end.duration_s == pytest.approx(duration / RATE, abs=2.1 * HOP / RATE)


@pytest.mark.parametrize("buffer", [2048, 16_384])
def test_a_card_whose_buffer_is_shorter_than_a_tick_is_heard(tmp_path, microphone, buffer):
    with daemon_on(microphone, tmp_path, quirky_card(tmp_path, buffer=buffer)) as daemon:
        daemon.expect_state("listening")
        microphone.play(ring(), wait=False)
        daemon.expect(Event, name="doorbell", state="start")


def test_two_inputs_are_two_channels_of_one_microphone_which_is_opened_once(tmp_path, microphone):
    sound = ring()
    frames = np.stack([quiet_room(np.random.default_rng(1), len(sound) / RATE), sound], axis=1)
    with daemon_on(microphone, tmp_path, inputs={"hall": {"channel": 1}, "porch": {"channel": 2}}) as daemon:
        daemon.expect_state("listening")
        microphone.play(frames, wait=False)
        daemon.expect(Event, state="end")
        assert len(microphone.recorders()) == 1
    assert [(event.name, event.input) for event in daemon.events] == [("doorbell", "porch")] * 2


def test_zeros_are_reported_and_reopened_and_a_sound_through_a_noise_gate_is_heard(tmp_path):
    with VirtualMicrophone(hiss=False) as microphone, daemon_on(microphone, tmp_path) as daemon:
        first = wait_until(microphone.recorders)
        status = expect_problem(daemon, "no_signal", "Only zeros")
        assert status.level_dbfs == -120
        assert household.earmark("status", "-c", daemon.config).returncode == 1
        wait_until(lambda: microphone.recorders() not in ([], first), "the input to be reopened")
        assert not daemon.events and {scene.name for scene in daemon.scenes} <= {"unknown"}
        microphone.play(doorbell(np.random.default_rng(3)), wait=False)
        daemon.expect_state("listening")
        daemon.expect(Event, name="doorbell", state="end", reason="ended")
        assert daemon.starts() == ["doorbell"]


def test_a_noise_gate_that_has_shown_itself_is_no_outage(tmp_path):
    home = household.make(tmp_path, publish={"endpoint": free_endpoint()})
    with RunningDaemon(home.config, "--input", "-", env=patient_pipe(tmp_path)) as daemon:
        for seed in range(3):
            daemon.feed(np.pad(doorbell(np.random.default_rng(seed)), (30 * RATE, 30 * RATE)))
        assert daemon.finish() == 0
    states = [state for state, _ in groupby(item.state for item in daemon.received if isinstance(item, Status))]
    assert states.count("no_signal") == 1 and daemon.starts() == 3 * ["doorbell"]


def test_a_killed_sound_server_ends_the_open_event_once_and_the_outage_is_counted(tmp_path, microphone):
    with daemon_on(microphone, tmp_path) as daemon:
        daemon.expect_state("listening")
        microphone.play(np.concatenate([ring(after_s=0), *[ring(0, 0)[:RATE]] * 20]), wait=False)
        daemon.expect(Event, state="start")
        microphone.kill()
        daemon.expect_state("no_input")
        lost_at_s = daemon.control.live().position_s
        assert [(event.state, event.reason) for event in daemon.events] == [("start", None), ("end", "input_lost")]
        microphone.start()
        assert daemon.expect_state("listening").dropped_s == 0
        back_at_s = daemon.control.live().position_s
        assert not daemon.control.audio(lost_at_s, lost_at_s + 0.1).any() and back_at_s > lost_at_s + 0.4
        microphone.play(ring(), wait=False)
        assert daemon.expect(Event, name="doorbell", state="start").offset_s > back_at_s
        assert len(daemon.events) == 3


def test_a_frozen_sound_server_is_reported_and_its_capture_replaced(tmp_path, microphone):
    with daemon_on(microphone, tmp_path) as daemon:
        daemon.expect_state("listening")
        (stuck,) = children_of(daemon.process.pid)
        microphone.freeze()
        expect_problem(daemon, "no_input", "No audio comes from the input 'default'")
        wait_until(lambda: not is_alive(stuck))
        microphone.thaw()
        daemon.expect_state("listening")
        assert len(microphone.recorders()) == 1
        microphone.freeze()
        assert daemon.stop() == 0


def test_a_microphone_is_found_late_and_under_a_new_number_but_no_other_takes_its_place(tmp_path, microphone):
    microphone.plug("default")
    with daemon_on(microphone, tmp_path, input={"device": "usb"}) as daemon:
        expect_problem(daemon, "no_input", "No input matches 'usb'. Plug in the microphone")
        microphone.plug("USB mic", "default")
        daemon.expect_state("listening")
        microphone.plug("USB camera", "default")
        microphone.unplug_recorders()
        expect_problem(daemon, "no_input", "'USB mic' is gone")
        assert microphone.recorders() == []
        microphone.plug("default", "USB camera", "USB mic")
        daemon.expect_state("listening")
        assert daemon.control.status().input == "the input 'USB mic'"


def test_a_busy_device_is_reported_once_and_tried_by_one_process_at_a_time(tmp_path, microphone):
    def tried_by():
        assert sum(map(is_alive, children_of(daemon.process.pid))) <= 1
        return set(busy.read_text().split())

    (busy := tmp_path / "busy").touch()
    with daemon_on(microphone, tmp_path, quirky_card(tmp_path)) as daemon:
        expect_problem(daemon, "no_input", "is busy: another program has it open")
        wait_until(lambda: len(tried_by()) >= 3)
        busy.unlink()
        daemon.expect_state("listening")
        assert len(microphone.recorders()) == daemon.log.count("is busy") == 1


def test_without_portaudio_it_says_what_to_install_and_carries_on(tmp_path, microphone):
    hidden = site(tmp_path, "import ctypes.util; ctypes.util.find_library = lambda name: None")
    with daemon_on(microphone, tmp_path, hidden) as daemon:
        expect_problem(daemon, "no_input", "apt install libportaudio2")
        assert daemon.stop() == 0


def test_a_daemon_that_is_held_up_is_reported_silent_then_counts_its_drops_and_catches_up(tmp_path, microphone):
    with daemon_on(microphone, tmp_path) as daemon:
        daemon.expect_state("listening")
        capture = children_of(daemon.process.pid)
        daemon.process.send_signal(signal.SIGSTOP)
        player = microphone.play(ring(before_s=9, after_s=0), wait=False)  # only its end fits the ring buffer
        daemon.expect(Notice, kind="silent")
        player.wait()
        daemon.process.send_signal(signal.SIGCONT)
        start = daemon.expect(Event, name="doorbell", state="start")
        status = daemon.expect(Status, state="listening", dropped_s=lambda seconds: seconds > 0)
        assert 4 < status.dropped_s < start.offset_s
        assert children_of(daemon.process.pid) == capture
        assert "too slow" in daemon.log


@pytest.mark.parametrize(
    ("wiring", "causes"),
    [
        (lambda sound, hiss: [0 * sound, sound + 0.2], ["Channel 1 is empty", "DC offset of 0.2"]),
        (lambda sound, hiss: [sound + hiss, sound], ["Channel 1 is noisy"]),
        (lambda sound, hiss: [(8 * sound).clip(-1, 1), (-8 * sound).clip(-1, 1)], ["Channel 2 is inverted", "clips"]),
    ],
    ids=["empty and offset", "noisy", "inverted and clipping"],
)
def test_bad_channels_are_heard_through_and_doctor_names_the_cause(tmp_path, wiring, causes):
    sound = ring(after_s=60)
    frames = np.stack(wiring(sound, np.random.default_rng(4).normal(0, 0.1, len(sound))), axis=1)
    with VirtualMicrophone(hiss=False) as microphone, daemon_on(microphone, tmp_path) as daemon:
        daemon.expect(Status, state=lambda state: state in ("listening", "no_signal"))
        microphone.play(frames, wait=False)
        daemon.expect(Event, name="doorbell", state="start")
        wait_until(lambda: all(cause in str(daemon.control.status()) for cause in causes), causes)
        doctor = household.earmark("doctor", "-c", daemon.config, env=microphone.environ)
    assert doctor.returncode == 1
    assert all(cause in doctor.stdout for cause in causes), doctor.stdout
