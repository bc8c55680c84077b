"""`earmark actions` with real programs, a real daemon and a web server on loopback."""

import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import household
import pytest
from rigs import needs
from rigs.loopback import free_port
from rigs.running_daemon import EARMARK, RunningDaemon, free_endpoint, is_alive, wait_until

from earmark.clients.actions import runner
from earmark.clients.actions.triggers import Condition
from earmark.store.config.settings import load_config

needs.module("apprise", extra="actions")


@pytest.fixture
def hook():
    """Answers `/hang` never, `/flaky` with 503 the first time, and the rest with 200. `got` holds path and body."""
    got, release = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            got.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            if self.path == "/hang":
                release.wait()
                return
            self.send_response(503 if self.path == "/flaky" and server.paths().count("/flaky") == 1 else 200)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.url = got, f"json://me:hunter2@127.0.0.1:{server.server_port}"
        server.paths = lambda: [path for path, _ in got]
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        release.set()
        server.shutdown()


def configure(folder, *actions):
    (config := folder / "config.yaml").write_text(
        json.dumps({"host": "hall", "events": {"bell": {"examples": "x"}}, "actions": actions}, indent=1)
    )
    return config


def python(code, *arguments):
    return [sys.executable, "-c", code, *arguments]


def test_try_sends_and_runs_with_no_shell(tmp_path, hook):
    (tmp_path / "phone").write_bytes(f"\ufeff# mine\r\n{hook.url}/file \r\n\r\n".encode())
    show = "import os, sys; print(sys.argv[1], *(os.environ['EARMARK_' + key] for key in ('NAME', 'CONFIDENCE')))"
    config = configure(
        tmp_path,
        {"when": "bell", "notify": f"{hook.url}/plain", "run": python(show, "$(id); *")},
        {"when": ["bell", "deaf"], "notify_file": "phone", "message": "{name} {0} {name.__class__}"},
    )
    result = household.earmark("actions", "-c", config, "--try", "Bell")
    assert result.returncode == 0 and "$(id); * bell 1.000" in result.stdout
    (_, plain), (_, custom) = hook.got
    assert plain["title"] == "earmark hall" and plain["message"].startswith("Heard bell at ")
    assert custom["message"] == "bell {0} {name.__class__}"
    assert "Try one of: bell, deaf." in household.earmark("actions", "-c", config, "--try", "bel").stderr


def test_try_names_each_failure_and_no_secret(tmp_path, hook):
    urls = [f"{hook.url}/flaky", f"json://me:hunter2@127.0.0.1:{free_port()}/hunter2", "nosuch://hunter2"]
    config = configure(tmp_path, {"when": "bell", "notify": urls, "notify_file": "gone", "run": ["./gone", "hunter2"]})
    result = household.earmark("actions", "-c", config, "--try", "bell")
    causes = [
        "No such file",
        "HTTP status 503",
        "could not be delivered",
        "does not accept",
        "missing or not executable",
    ]
    assert all(cause in line for cause, line in zip(causes, result.stderr.splitlines(), strict=True))
    assert result.returncode == 1 and "hunter2" not in result.stdout + result.stderr


def test_only_a_refused_notification_is_retried_and_nothing_slow_delays_the_rest(tmp_path, hook, monkeypatch):
    monkeypatch.setattr(runner, "RETRY_WAITS_S", (0.01,) * 3)
    sleep = ["sh", "-c", "sleep 600 & echo $! >> pids; wait"]
    config = load_config(
        configure(
            tmp_path,
            {"when": "bell", "notify": f"{hook.url}/hang", "run": sleep, "timeout_s": 3},
            {
                "when": "bell",
                "notify": [f"{hook.url}/flaky", f"{hook.url}/good"],
                "run": ["sh", "-c", "echo >> n; false"],
            },
        )
    )
    actions = runner.Runner(lambda: None)
    for action in config.actions:
        actions.start(config, action, Condition(name="bell", time=time.time()))
    wait_until(lambda: len(actions.failures(config.actions)) == 3 and len(hook.paths()) == 4)
    actions.close()
    hang, killed, failed = actions.failures(config.actions)
    assert "no answer in 3 s" in hang and "killed after 3 s" in killed and "exited with 1" in failed
    assert sorted(hook.paths()) == ["/flaky", "/flaky", "/good", "/hang"]
    assert (tmp_path / "n").read_text() == "\n"
    wait_until(lambda: not is_alive(int((tmp_path / "pids").read_text())))


@contextmanager
def running_actions(config):
    with subprocess.Popen([*EARMARK, "actions", "-c", config]) as process:
        try:
            yield process
        finally:
            process.kill()


def test_it_follows_a_daemon_through_restarts_and_its_failures_show_in_status(tmp_path, hook):
    actions = [{"when": "doorbell", "notify": f"{hook.url}/bell"}, {"when": "microwave", "run": ["false"]}]
    home = household.make(tmp_path, publish={"endpoint": free_endpoint()}, actions=actions)
    state = tmp_path / "actions-state.json"
    with RunningDaemon(home.config, "--input", "-") as daemon, running_actions(home.config):
        wait_until(lambda: state.exists() and json.loads(state.read_text())["cursor"] != "{}")
        assert "already runs" in household.earmark("actions", "-c", home.config).stderr
        daemon.feed(home.samples)
        wait_until(lambda: hook.got and daemon.control.status().action_failures)
        assert "(microwave), false: it exited with 1" in household.earmark("status", "-c", home.config).stdout
        daemon.stop()
    with RunningDaemon(home.config, "--input", "-") as daemon:  # a whole run that the actions miss
        daemon.feed(home.samples)
        daemon.finish()
    with RunningDaemon(home.config, "--input", "-") as daemon, running_actions(home.config) as process:
        wait_until(lambda: len(hook.got) > 1 and daemon.control.status().action_failures)
        home.config.write_text(home.config.read_text() + "\nactoins: 1\n")
        wait_until(lambda: "actoins" in " ".join(daemon.control.status().action_failures))
        process.terminate()
        assert process.wait(60) == 0
    assert hook.paths() == ["/bell"] * 2 and "hunter2" not in state.read_text()
