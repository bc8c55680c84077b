"""The real daemon with several inputs."""

import signal
from contextlib import closing

import household
import yaml
from rigs.cameras import HttpCamera, RtspCamera
from rigs.running_daemon import RunningDaemon, children_of, free_endpoint, wait_until

from earmark.audio.wav import wav_bytes
from earmark.clients import Event, Status
from earmark.kernels.timing import RATE
from earmark.store.history.reader import History


def states(status):
    return {name: one.state for name, one in status.inputs.items()}


def test_each_input_has_its_own_classes_and_state_and_a_frozen_one_delays_no_other(tmp_path):
    def edit(change):
        change(settings := yaml.safe_load(home.config.read_text()))
        home.config.write_text(yaml.safe_dump(settings, sort_keys=False))

    home = household.make(tmp_path, publish={"endpoint": free_endpoint()})
    with closing(HttpCamera(wav_bytes(home.samples))) as camera, closing(RtspCamera(home.stream)) as frozen:
        frozen.process.send_signal(signal.SIGSTOP)
        urls = {"shed": frozen.url, "hall": camera.url, "porch": camera.url + "2", "attic": camera.url + "3"}
        inputs = {name: {"url": url} for name, url in urls.items()}
        inputs["attic"]["channel"] = 2
        edit(lambda settings: settings.update(inputs={"shed": inputs["shed"], "porch": inputs["shed"]}))
        edit(lambda settings: settings["events"]["microwave"].update(inputs=["porch"]))
        with RunningDaemon(home.config) as daemon:
            daemon.expect(Status, classes=lambda classes: classes.events)  # so that no stream begins unheard
            edit(lambda settings: settings.update(inputs=inputs))
            daemon.control.reload()
            daemon.expect(Event, name="microwave", state="end")
            health = daemon.control.status()
            shown = household.earmark("status", "-c", home.config)
            assert daemon.control.live(input="Porch").thresholds.keys() == {"doorbell", "microwave"}
            assert daemon.control.live(input="hall").thresholds.keys() == {"doorbell"}

            edit(lambda settings: settings.update(inputs={"porch": inputs["porch"], "yard": inputs["hall"]}))
            daemon.control.reload()
            daemon.expect(
                Status, inputs=lambda now: list(now) == ["porch", "yard"] and now["yard"].state == "listening"
            )
            wait_until(lambda: len(children_of(daemon.process.pid)) == 2)
            assert daemon.stop() == 0
            assert "hunter2" not in shown.stdout + daemon.log
    starts = [event for event in daemon.events if event.state == "start" and event.input != "yard"]
    expected = [("doorbell", "hall"), ("doorbell", "porch"), ("microwave", "porch")]
    assert sorted((event.name, event.input) for event in starts) == expected
    assert abs(starts[0].offset_s - starts[1].offset_s) < 2 / RATE
    assert {scene.input for scene in daemon.scenes} >= {"hall", "porch"}
    assert states(health.status).items() >= {"hall": "listening", "porch": "listening", "attic": "no_input"}.items()
    assert (health.status.state, health.status.dropped_s, shown.returncode) == ("no_input", 0, 1)
    assert health.inputs["hall"].event_counts == {"doorbell": 1}
    assert "attic: " in shown.stdout and "has no channel 2" in shown.stdout and "Input hall: listening" in shown.stdout
    assert {*expected, ("no_input", "attic")} <= {(one.name, one.input) for one in History(home.config).occurrences()}
