"""The server's guards and errors. No browser runs here."""

import json
import os
import re
import signal
import socket
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.request import Request, urlopen

import household
import needs
import numpy as np
import pytest
import yaml
from cameras import HttpCamera
from click.testing import CliRunner
from loopback import free_port, listens
from running_daemon import EARMARK, RunningDaemon, children_of, free_endpoint, wait_until

from earmark.audio.wav import wav_bytes
from earmark.cli.main import cli
from earmark.clients import Event
from earmark.clients.web.access import load_secret, secret_file
from earmark.evaluation.demo_sounds import doorbell, quiet_room, take
from earmark.store.config import load_config

needs.module("flask", extra="web")

from earmark.clients.web.app import create_app  # noqa: E402
from earmark.clients.web.uploads import PIECE_BYTES  # noqa: E402

RING = wav_bytes(take(doorbell, np.random.default_rng(0)))


@pytest.fixture
def config(tmp_path):
    (tmp_path / "config.yaml").write_text(f"web: {{listen: {free_port()}}}\n")
    return tmp_path / "config.yaml"


@pytest.fixture
def client(config):
    return client_of(config)


def client_of(config):
    client = create_app(load_config(config)).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {load_secret(config)}"
    return client


def upload(client, content, kind="event"):
    for offset in range(0, len(content), PIECE_BYTES):
        assert client.put(f"/api/uploads/a?offset={offset}", data=content[offset:][:PIECE_BYTES]).status_code == 200
    return client.post(f"/api/takes/{kind}/upload", json={"upload": "a"})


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


@pytest.mark.parametrize("name", ["../../up", "<img src=x>", "a/b", ""])
def test_a_name_is_never_a_path_or_markup(client, config, name):
    offered = upload(client, RING).json
    response = client.post(f"/api/takes/{offered['token']}/keep", json={"name": name})
    assert (response.status_code, response.mimetype) == (400, "text/plain")
    assert not (config.parent / "sounds").exists()


def test_bad_uploads_are_refused_with_the_cause(client):
    assert upload(client, b"notes").text.startswith("It is damaged, or is not audio")
    assert client.put("/api/uploads/a", data=bytes(PIECE_BYTES + 1)).status_code == 413
    assert client.put("/api/uploads/a?offset=9", data=b"late").status_code == 409
    silent = upload(client, wav_bytes(np.zeros(16000))).json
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


def test_long_uploads_are_all_kept_in_little_memory_and_reach_no_disk_before(config, tmp_path):
    def ask(method, path, body=None):
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {load_secret(config)}"}
        with urlopen(Request(f"http://127.0.0.1:{port}/api/{path}", data, headers, method=method)) as response:
            return json.load(response) if response.headers.get_content_subtype() == "json" else response.read()

    def send(kind, minutes):
        room = np.tile(quiet_room(rng, 60), minutes)
        room[9 * 16000 :][: len(ring)] += ring
        content = wav_bytes(room)
        for offset in range(0, len(content), PIECE_BYTES):
            ask("PUT", f"uploads/a?offset={offset}", content[offset : offset + PIECE_BYTES])
        return ask("POST", f"takes/{kind}/upload", {"upload": "a"})["token"]

    rng, port = np.random.default_rng(0), load_config(config).web.port
    ring, trace = doorbell(rng), tmp_path / "trace"
    upload(client_of(config), RING)  # compiles the kernels, which is not what is measured
    strace = [needs.program("strace"), "-f", "--seccomp-bpf", "-qq", "-e", "trace=openat", "-o", trace]
    with subprocess.Popen([*strace, *EARMARK, "web", "-c", config]) as tracer:
        wait_until(lambda: listens(port))
        (pid,) = children_of(tracer.pid)
        try:
            tokens = [send("event", 11) for _ in range(2)]
            assert all("tone at" in ask("GET", f"takes/{token}")["description"] for token in tokens)
            assert len(ask("GET", f"takes/{tokens[0]}/audio")) > 9e6
            peak_kib = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
            background = send("background", 20)
            written = re.findall(r'"(.*)", \S*(?:O_WRONLY|O_RDWR)', trace.read_text())
            assert [path for path in written if not re.search("__pycache__|numba|^/dev/", path)] == []
            ask("POST", f"takes/{background}/keep", {})
            ask("POST", f"takes/{tokens[0]}/keep", {"name": "bell"})
        finally:
            os.kill(pid, signal.SIGTERM)
    assert peak_kib < 250 * 1024
    sizes = sorted(file.stat().st_size for file in tmp_path.glob("sounds/*/*"))
    assert sizes == [44 + minutes * 60 * 32000 for minutes in (11, 20)]


def test_a_label_is_added_and_a_misspelt_one_gets_suggestions(yamnet, client, config):
    assert client.get("/api/labels").json["is_installed"]
    assert "Did you mean" in client.post("/api/labels", json={"name": "baby", "label": "baby cry"}).text
    client.post("/api/labels", json={"name": "baby", "label": "baby cry, infant cry"})
    assert load_config(config).events["baby"].labels == ("Baby cry, infant cry",)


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
