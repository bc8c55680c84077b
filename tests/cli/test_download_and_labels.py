import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from household import earmark

from earmark.errors import EarmarkError
from earmark.models.events.encoding import yamnet as model
from earmark.store.yamnet_file import install

BODY = bytes(range(256)) * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if self.path == "/missing" else 200)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write({"/whole": BODY, "/cut": BODY[:1000]}.get(self.path, BODY[::-1]))

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    """Points the download at a path of a server on loopback."""
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(model, "SHA256", hashlib.sha256(BODY).hexdigest())
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield lambda path: monkeypatch.setattr(model, "URL", f"http://127.0.0.1:{server.server_port}/{path}")
        server.shutdown()


@pytest.mark.parametrize(("path", "cause"), [("missing", "Not Found"), ("cut", "was cut"), ("portal", "SHA-256")])
def test_a_failed_download_names_its_cause_and_replaces_nothing(serve, tmp_path, path, cause):
    serve("whole")
    install(kept := tmp_path / "data/yamnet.tflite")
    serve(path)
    with pytest.raises(EarmarkError, match=cause):
        install(kept)
    assert [file.read_bytes() for file in kept.parent.iterdir()] == [BODY]


def test_a_copy_is_checked_and_kept_in_the_data_folder(yamnet, tmp_path, monkeypatch):
    monkeypatch.delenv("EARMARK_YAMNET")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    (config := tmp_path / "config.yaml").touch()
    wrong = earmark("download", "-c", config, "--from", config)
    assert (wrong.returncode, "SHA-256 differs" in wrong.stderr) == (1, True)
    done = earmark("download", "-c", config, "--from", yamnet)
    assert (done.returncode, done.stderr) == (0, "")
    assert model.is_intact(tmp_path / "earmark/yamnet.tflite")
    assert "already" in earmark("download", "-c", config).stdout


def test_labels_suggests_only_measured_ones_and_lists_all_as_json():
    rows = json.loads(earmark("labels", "--json").stdout)
    assert (len(rows), rows[0]["household"], rows[-1]["household"]) == (522, True, False)
    lines = [line for line in earmark("labels").stdout.splitlines() if line.startswith("  ")]
    assert len(lines) == sum(row["household"] and row["found"] is not None for row in rows) >= 10
    assert all("finds" in line for line in lines)


def test_a_search_leads_to_a_label_or_to_recording():
    shown = earmark("labels", "DOG").stdout
    assert shown.index("  Dog") < shown.index("Whimper (dog)") and "Cat" not in shown
    assert "earmark sounds label dog Dog" in shown and "earmark record" not in shown
    assert "earmark record event kettle" in earmark("labels", "kettle").stdout
    assert "earmark record event drip" in earmark("labels", "dripping").stdout
