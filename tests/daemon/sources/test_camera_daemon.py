"""The real daemon listening to a camera."""

from contextlib import closing
from pathlib import Path

import household
from rigs.cameras import HttpCamera, RtspCamera
from rigs.running_daemon import RunningDaemon, children_of, free_endpoint

from earmark.clients import Event, Status
from earmark.messages import to_json


def assert_keeps_the_secret(daemon):
    pids = [daemon.process.pid, *children_of(daemon.process.pid)]
    assert len(pids) > 1
    shown = [Path(f"/proc/{pid}/{part}").read_bytes() for pid in pids for part in ("cmdline", "environ")]
    shown += [to_json(message) for message in daemon.received]
    for command in ("status", "doctor"):
        result = household.earmark(command, "-c", daemon.config)
        shown.append((result.stdout + result.stderr).encode())
    assert b"hunter2" not in b"".join([*shown, daemon.log.encode()])


def test_the_configs_camera_is_heard_and_its_loss_is_reported_without_the_password(tmp_path):
    with closing(RtspCamera(household.make(tmp_path / "recording", warm=False).stream)) as camera:
        home = household.make(tmp_path, input={"url": camera.url}, publish={"endpoint": free_endpoint()})
        with RunningDaemon(home.config) as daemon:
            daemon.expect(Event, name=home.events[0].name, state="start")
            camera.close()
            daemon.expect(Status, state="no_input", problems=lambda texts: f"localhost:{camera.port}" in str(texts))
            camera.start()
            daemon.expect_state("listening")
            assert_keeps_the_secret(daemon)
            assert "libavformat" not in Path(f"/proc/{daemon.process.pid}/maps").read_text()
            assert all("numpy" not in Path(f"/proc/{pid}/maps").read_text() for pid in children_of(daemon.process.pid))
            assert daemon.stop() == 0


def test_a_url_on_the_command_line_leaves_the_process_list(tmp_path):
    home = household.make(tmp_path, publish={"endpoint": free_endpoint()})
    with (
        closing(HttpCamera(home.stream.read_bytes())) as camera,
        RunningDaemon(home.config, "--input", camera.url) as daemon,
    ):
        daemon.expect(Event, name=home.events[0].name, state="start")
        assert_keeps_the_secret(daemon)
