"""The server's guards and errors. No browser runs here."""

import re
import socket
from contextlib import closing

import click
import household
import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from rigs.cameras import HttpCamera
from rigs.running_daemon import RunningDaemon, free_endpoint
from web_server import client_of

from earmark.audio.wav import wav_bytes
from earmark.cli.main import cli
from earmark.clients import Event
from earmark.clients.web.access import detection_link, load_secret, secret_file
from earmark.evaluation.demo_sounds import quiet_room
from earmark.store.config.settings import load_config


@pytest.mark.parametrize("offered", ["", "Bearer", "Bearer wrong", "Bearer é", "Basic YTpi"])
def test_everything_but_the_pages_own_files_needs_the_secret(client, offered):
    statuses = {}
    for rule in client.application.url_map.iter_rules():
        _, path = rule.build({name: {"kind": "event", "number": 1}.get(name, "page.js") for name in rule.arguments})
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            with client.open(path, method=method, headers={"Authorization": offered}) as response:
                statuses[path] = response.status_code
    assert {path: status for path, status in statuses.items() if status != 401} == {"/": 200, "/static/page.js": 200}
    assert "/metrics" in statuses


def test_a_new_secret_shuts_out_the_old_at_once(client, config):
    assert client.get("/api/overview").status_code == 200
    secret = load_secret(config, renew=True)
    assert client.get("/api/overview").status_code == 401
    assert client.get("/api/overview", headers={"Authorization": f"Bearer {secret}"}).status_code == 200


def test_the_qr_code_holds_the_first_link_in_dark_modules_whatever_the_terminals_colours(config):
    import segno

    config.write_text("web: {listen: 0.0.0.0}\n")
    lines = CliRunner().invoke(cli, ["web", "--qr", "-c", str(config)], color=True).stdout.splitlines()
    assert lines[0] == f"{detection_link(load_config(config).web)}#{load_secret(config)}"
    drawn = [click.unstyle(line) for line in lines if line.startswith("\x1b[97m\x1b[40m")]  # white on black
    is_dark = np.array([[one not in light for one in line] for line in drawn for light in ("█▀", "█▄")])
    np.testing.assert_array_equal(is_dark[:-1], list(map(list, segno.make_qr(lines[0]).matrix_iter())))


def test_an_emptied_secret_admits_nobody(client, config):
    secret_file(config).write_text("")
    assert client.get("/api/overview", headers={"Authorization": ""}).status_code == 503


@pytest.mark.parametrize(("folder_mode", "secret_mode"), [(0o755, 0o600), (0o2770, 0o660)])
def test_the_secret_is_shared_only_with_a_services_group(config, folder_mode, secret_mode):
    config.parent.chmod(folder_mode)
    assert load_secret(config) == load_secret(config)
    assert secret_file(config).stat().st_mode & 0o777 == secret_mode


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8559", 200),
        ("127.0.0.1:9000", 200),
        (f"{socket.gethostname().partition('.')[0].upper()}.local:8559", 200),
        ("stranger.example", 403),
        ("localhost.stranger.example", 403),
        (f"{socket.gethostname()}.stranger.example", 403),
        ("203.0.113.9", 403),
        ("[bad", 403),
    ],
)
def test_only_the_machines_own_names_are_served(client, host, status):
    assert client.get("/api/overview", environ_overrides={"HTTP_HOST": host}).status_code == status


@pytest.mark.parametrize(
    ("origin", "status"),
    [("http://localhost", 200), ("http://localhost:8123", 403), ("http://stranger.example", 403), ("null", 403)],
)
def test_other_origins_are_refused(client, origin, status):
    assert client.post("/api/takes/stop", headers={"Origin": origin}).status_code == status


def test_a_stopped_daemon_and_a_broken_config_are_shown(client, config):
    config.write_text("evnets:\n")
    overview = client.get("/api/overview").json
    assert overview["state"] == "stopped"
    assert "Did you mean 'events'" in overview["problems"][1]
    assert "No daemon runs" in overview["problems"][0]
    assert "earmark_up 0" in client.get("/metrics").text


@pytest.mark.parametrize(
    "body", [b"", b"[]", b'{"name": "bell", "sensitivity": 2}', b'{"name": "x", "sensitivity": 1}']
)
def test_a_bad_request_changes_nothing(client, config, body):
    config.write_text(text := "events: {bell: {examples: b}}\n")
    assert client.put("/api/sensitivity", data=body).status_code == 400
    assert config.read_text() == text


def test_a_taken_port_is_named(config):
    with socket.create_server(("127.0.0.1", load_config(config).web.port)):
        result = household.earmark("web", "-c", config)
    assert result.returncode == 1
    assert "Address already in use" in result.stderr
    assert "web.listen" in result.stderr


def test_the_page_the_metrics_and_the_commands_name_the_input(tmp_path):
    home = household.make(tmp_path, publish={"endpoint": free_endpoint()})
    quiet = wav_bytes(quiet_room(np.random.default_rng(0), 18))
    with closing(HttpCamera(quiet)) as hall, closing(HttpCamera(wav_bytes(home.samples))) as porch:
        inputs = {"inputs": {"hall": {"url": hall.url}, "porch": {"url": porch.url}}}
        home.config.write_text(home.config.read_text() + yaml.safe_dump(inputs))
        client = client_of(home.config)
        with RunningDaemon(home.config) as daemon:
            daemon.expect(Event, name="doorbell", state="end")
            metrics = client.get("/metrics").text
            assert re.search(r'earmark_events_total{input="porch",name="doorbell"} [1-9]', metrics)
            assert 'earmark_events_total{input="hall",name="doorbell"} 0' in metrics
            assert client.get("/api/overview").json["inputs"] == ["hall", "porch"]
            assert client.get("/api/heard?name=doorbell").json["runs"][0]["members"][0]["input"] == "porch"
            assert client.get("/api/heard?name=doorbell&input=hall").json["runs"] == []
            assert client.post("/api/takes/event/recent", json={"input": "porch"}).status_code == 200
            assert "No sound stood out" in client.post("/api/takes/event/recent", json={"input": "hall"}).text

            def run(*words):
                return CliRunner().invoke(cli, [*words, "-c", str(home.config)])

            assert "doorbell on porch" in run("mark").output
            assert "doorbell" not in run("mark", "--input", "hall").output
            assert "hall, porch" in str(run("record", "background", "--last").exception)
            assert "Saved" in run("record", "background", "--last", "--input", "hall").output
