"""The server's guards and errors. No daemon runs here."""

import socket

import household
import needs
import numpy as np
import pytest
from loopback import free_port

from earmark.audio.wav import wav_bytes
from earmark.clients.web.access import load_secret, secret_file
from earmark.evaluation.demo_sounds import doorbell, take
from earmark.store.config import load_config

needs.module("flask", extra="web")

from earmark.clients.web.app import create_app  # noqa: E402

RING = wav_bytes(take(doorbell, np.random.default_rng(0)))


@pytest.fixture
def config(tmp_path):
    (tmp_path / "config.yaml").write_text(f"web: {{listen: {free_port()}}}\n")
    return tmp_path / "config.yaml"


@pytest.fixture
def client(config):
    client = create_app(load_config(config)).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {load_secret(config)}"
    return client


@pytest.mark.parametrize("offered", ["", "Bearer", "Bearer wrong", "Bearer é", "Basic YTpi"])
def test_everything_but_the_pages_own_files_needs_the_secret(client, offered):
    statuses = {}
    for rule in client.application.url_map.iter_rules():
        _, path = rule.build({name: "event" if name == "kind" else "page.js" for name in rule.arguments})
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
    assert "Did you mean 'events'" in overview["problems"][0]
    assert "No daemon runs" in overview["problems"][1]
    assert "earmark_up 0" in client.get("/metrics").text


@pytest.mark.parametrize("name", ["../../up", "<img src=x>", "a/b", ""])
def test_a_name_is_never_a_path_or_markup(client, config, name):
    (offered,) = client.post("/api/takes/event/upload", data=RING).json
    response = client.post(f"/api/takes/{offered['token']}/keep", json={"name": name})
    assert (response.status_code, response.mimetype) == (400, "text/plain")
    assert not (config.parent / "sounds").exists()


def test_bad_uploads_are_refused_with_the_cause(client):
    assert client.post("/api/takes/event/upload", data=b"notes").text.startswith("It is damaged, or is not audio")
    assert client.post("/api/takes/event/upload", data=bytes(2**25 + 1)).status_code == 413
    (silent,) = client.post("/api/takes/event/upload", data=wav_bytes(np.zeros(16000))).json
    assert "silent" in client.post(f"/api/takes/{silent['token']}/keep", json={"name": "bell"}).text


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
