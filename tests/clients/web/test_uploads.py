"""Uploads: their limits, their errors and the memory that they take. No browser runs here."""

import json
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
import pytest
from rigs import needs
from rigs.loopback import listens
from rigs.running_daemon import EARMARK, children_of, wait_until
from web_server import client_of

from earmark.audio.wav import wav_bytes
from earmark.clients.web.access import load_secret
from earmark.evaluation.demo_sounds import doorbell, quiet_room, take
from earmark.store.config.settings import load_config

needs.module("flask", extra="web")

from earmark.clients.web.uploads import PIECE_BYTES  # noqa: E402

UNIT = Path(__file__).parents[3] / "systemd/earmark-web.service"
RING = wav_bytes(take(doorbell, np.random.default_rng(0)))


def upload(client, content, kind="event"):
    for offset in range(0, len(content), PIECE_BYTES):
        assert client.put(f"/api/uploads/a?offset={offset}", data=content[offset:][:PIECE_BYTES]).status_code == 200
    return client.post(f"/api/takes/{kind}/upload", json={"upload": "a"})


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


def test_uploads_may_have_128_mib_together_and_one_that_passes_it_is_dropped(client):
    def send(name, mib, piece=bytes(2**20)):
        return client.put(f"/api/uploads/{name}?offset={mib * 2**20}", data=piece)

    assert {send("a", mib).status_code for mib in range(127)} == {send("b", 0).status_code} == {200}
    assert send("a", 126).status_code == 200  # a piece that is sent again counts once
    refused = send("a", 127, b"1")
    assert refused.status_code == 413 and "128 MiB" in refused.text
    assert send("a", 127).status_code == 409
    assert send("b", 1).status_code == 200


def memory_mib(pid):
    """Resident, and in the memory files that hold uploads and waiting takes."""
    sizes = {}
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            if descriptor.readlink().name.startswith("memfd:"):
                found = descriptor.stat()
                sizes[found.st_ino] = found.st_size
    resident_kib = int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return (1024 * resident_kib + sum(sizes.values())) / 2**20


def test_long_uploads_are_all_kept_in_little_memory_and_reach_no_disk_before(config, tmp_path):
    def ask(method, path, body=None):
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {load_secret(config)}"}
        with urlopen(Request(f"http://127.0.0.1:{port}/api/{path}", data, headers, method=method)) as response:
            return json.load(response) if response.headers.get_content_subtype() == "json" else response.read()

    def recording(minutes):
        room = np.tile(quiet_room(rng, 60), minutes)
        room[9 * 16000 :][: len(ring)] += ring
        return wav_bytes(room)

    def send(kind, content):
        for offset in range(0, len(content), PIECE_BYTES):
            ask("PUT", f"uploads/a?offset={offset}", content[offset : offset + PIECE_BYTES])
        return ask("POST", f"takes/{kind}/upload", {"upload": "a"})["token"]

    def send_two_and_play():
        """As the page sends the files that were chosen together."""
        tokens = [send("event", eleven_minutes) for _ in range(2)]
        assert all("tone at" in ask("GET", f"takes/{token}")["description"] for token in tokens)
        assert len(ask("GET", f"takes/{tokens[0]}/audio")) > 9e6
        return tokens

    rng, port = np.random.default_rng(0), load_config(config).web.port
    ring, trace = doorbell(rng), tmp_path / "trace"
    eleven_minutes = recording(11)
    upload(client_of(config), RING)  # compiles the kernels, which is not what is measured
    strace = [needs.program("strace"), "-f", "--seccomp-bpf", "-qq", "-e", "trace=openat", "-o", trace]
    env = os.environ | dict(re.findall(r"^Environment=(MALLOC_\w+)=(.*)", UNIT.read_text(), re.MULTILINE))
    with subprocess.Popen([*strace, *EARMARK, "web", "-c", config], env=env) as tracer, ThreadPoolExecutor(1) as pool:
        wait_until(lambda: listens(port))
        (pid,) = children_of(tracer.pid)
        try:
            ask("GET", f"takes/{send('event', RING)}")
            loaded_mib = memory_mib(pid)  # with its libraries and kernels
            work, peak_mib = pool.submit(send_two_and_play), 0
            while wait([work], 0.005).not_done:
                peak_mib = max(peak_mib, memory_mib(pid))
            tokens, background = work.result(), send("background", recording(20))
            written = re.findall(r'"(.*)", \S*(?:O_WRONLY|O_RDWR)', trace.read_text())
            assert [path for path in written if not re.search("__pycache__|numba|^/dev/", path)] == []
            ask("POST", f"takes/{background}/keep", {})
            ask("POST", f"takes/{tokens[0]}/keep", {"name": "bell"})
        finally:
            os.kill(pid, signal.SIGTERM)
    assert peak_mib - loaded_mib < 53
    sizes = sorted(file.stat().st_size for file in tmp_path.glob("sounds/*/*"))
    assert sizes == [44 + minutes * 60 * 32000 for minutes in (11, 20)]
