"""`earmark mqtt` between real daemons and a real Mosquitto."""

import json
import re
import signal
import subprocess
from contextlib import ExitStack

import household
import pytest
from mosquitto import Mosquitto
from rigs.loopback import free_port
from rigs.running_daemon import EARMARK, RunningDaemon, free_endpoint, wait_until

from earmark.clients import Status
from earmark.kernels.timing import RATE


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def start_bridge(stack, config):
    bridge = stack.enter_context(subprocess.Popen([*EARMARK, "mqtt", "-c", config]))
    stack.callback(bridge.kill)
    return bridge


def test_two_daemons_are_two_devices_that_fail_apart(tmp_path, stack):
    server = Mosquitto(tmp_path).start()
    stack.callback(server.stop)
    watcher, daemons, bridges = server.watch(), {}, {}

    def state(host):
        return [json.loads(text)["state"] for text in watcher.texts(f"earmark/{host}/status")][-1:]

    for host in ("hall", "garage"):
        mqtt = {"host": "127.0.0.1", "port": server.port}
        home = household.make(tmp_path / host, host=host, publish={"endpoint": free_endpoint()}, mqtt=mqtt)
        daemons[host] = stack.enter_context(RunningDaemon(home.config, "--input", "-"))
        bridges[host] = start_bridge(stack, home.config)
    for host, daemon in daemons.items():
        daemon.expect(Status, classes=lambda classes: classes.events)
        wait_until(lambda host=host: state(host) not in ([], ["stopped"]))

    daemons["hall"].feed(home.samples)
    assert daemons["hall"].finish() == 0
    wait_until(lambda: state("hall") == ["stopped"])
    heard = [json.loads(text) for topic, text in watcher.messages if topic.count("/") == 3 and "/event/" in topic]
    assert [event["name"] for event in heard] == [event.name for event in home.events]
    assert [event["id"] for event in heard] == [event.id for event in daemons["hall"].events if event.state == "start"]
    assert {scene.name for scene in home.scenes} <= set(watcher.texts("earmark/hall/scene"))
    watcher.wait_for("earmark/hall/availability", "offline")
    devices = [entity["device"]["name"] for entity in watcher.entities().values()]
    assert sorted(devices) == 21 * ["earmark garage"] + 21 * ["earmark hall"]
    assert not watcher.texts("earmark/garage/event/doorbell")

    def garage_hears():
        daemons["garage"].feed(home.samples[: RATE // 50])
        return watcher.texts("earmark/garage/availability")[-1] == "online"

    wait_until(garage_hears)
    bridges["garage"].kill()
    watcher.wait_for("earmark/garage/availability", "offline")

    bridges["hall"].terminate()
    assert bridges["hall"].wait(60) == 0


def test_no_message_holds_the_secrets_of_a_cameras_url(tmp_path, stack):
    server = Mosquitto(tmp_path).start()
    stack.callback(server.stop)
    watcher, url = server.watch(), f"rtsp://me:hunter2@127.0.0.1:{free_port()}/hunter2"
    rest = f"host: hall\npublish: {{endpoint: '{free_endpoint()}'}}\nmqtt: {{host: 127.0.0.1, port: {server.port}}}\n"
    (config := tmp_path / "config.yaml").write_text(f"{rest}input:\n  url: {url}\n")
    daemon = stack.enter_context(RunningDaemon(config))
    start_bridge(stack, config)
    wait_until(lambda: "no_input" in str(watcher.texts("earmark/hall/status")))
    for mistake, line in ((f"input:\n  device: {url}\n", 5), (f"\n\n\ninput:\n  url:{url}\n", "[78]")):
        config.write_text(rest + mistake)
        daemon.process.send_signal(signal.SIGHUP)
        wait_until(
            lambda line=line: re.search(f"(yaml:|line ){line}", watcher.texts("earmark/hall/status")[-1]), patience_s=30
        )
    assert "hunter2" not in str(watcher.messages)


def test_a_missing_credentials_file_is_a_config_error(tmp_path):
    (config := tmp_path / "config.yaml").write_text("mqtt: {credentials_file: secrets/mqtt}")
    result = household.earmark("mqtt", "-c", config)
    assert result.returncode == 2
    assert result.stderr.startswith(f"Error: Cannot read mqtt.credentials_file {tmp_path}/secrets/mqtt")
