"""`earmark actions` with real programs, a real daemon and a web server on loopback."""

import io
import json
import subprocess
import sys
import wave
from contextlib import contextmanager
from urllib.request import urlopen

import household
import numpy as np
from ntfy_server import NtfyServer
from rigs import needs
from rigs.loopback import free_port
from rigs.running_daemon import EARMARK, RunningDaemon, free_endpoint, wait_until

from earmark.audio.wav import to_pcm16
from earmark.clients.actions import phone
from earmark.clients.diagnosis import diagnose
from earmark.store.config.settings import load_config
from earmark.store.pauses import Pauses

needs.module("apprise", extra="actions")


def configure(folder, *actions):
    keys = {"host": "hall", "publish": {"endpoint": free_endpoint()}, "events": {"bell": {"examples": "x"}}}
    (config := folder / "config.yaml").write_text(json.dumps(keys | {"actions": actions}, indent=1))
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
    hook.answers["/flaky"] = [503]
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


def test_an_unknown_placeholder_is_named_and_the_message_still_goes(tmp_path, hook):
    config = configure(tmp_path, {"when": "bell", "notify": hook.url, "message": "{nmae} {link}"})
    tried, doctor = (household.earmark(*words, "-c", config) for words in (["actions", "--try", "bell"], ["doctor"]))
    assert tried.returncode == 1 and "{nmae} cannot be filled in. Use {name}." in tried.stderr
    assert "Use {name}." in doctor.stdout and "`earmark actions` is not running" in doctor.stdout
    assert hook.got[0][1]["message"] == "{nmae} http://127.0.0.1:8559/"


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


def test_the_phone_gets_a_link_an_attachment_holds_the_sound_and_a_program_gets_the_id(tmp_path):
    with NtfyServer(tmp_path) as server:
        url = f"ntfy://127.0.0.1:{server.port}/sounds"
        actions = [
            {"when": "doorbell", "notify": url, "attach": True, "run": ["sh", "-c", "echo $EARMARK_ID > id"]},
            {"when": "rain", "at": "end", "notify": url, "attach": True},
        ]
        web = {"ntfy_server": server.url, "listen": "0.0.0.0"}
        home = household.make(tmp_path, publish={"endpoint": free_endpoint()}, actions=actions, web=web)
        state = tmp_path / "actions-state.json"
        with RunningDaemon(home.config, "--input", "-") as daemon, running_actions(home.config):
            wait_until(lambda: state.exists() and json.loads(state.read_text())["cursor"] != "{}")
            phone.make_topic(home.config)
            phone.set_switch(home.config, "doorbell", on=True)
            topic = phone.describe(load_config(home.config))["topic"]
            daemon.feed(home.samples)
            wait_until(lambda: server.messages(topic) and len(server.messages("sounds")) == 2)
            (bell,) = (one for one in daemon.control.recent_events() if one.topic == "event/doorbell/start")
            clip = daemon.control.clip(bell.id)
        (told,) = server.messages(topic)
        sounds = {one["attachment"]["name"]: samples_at(one["attachment"]["url"]) for one in server.messages("sounds")}
    assert told["message"].endswith(f":8559/?detection={bell.id}") and "attachment" not in told
    assert (tmp_path / "id").read_text() == f"{bell.id}\n"
    assert np.array_equal(sounds["doorbell.wav"], to_pcm16(clip))
    assert len(sounds["rain.wav"]) > 4 * 16000 and sounds["rain.wav"].tobytes() in to_pcm16(home.samples).tobytes()


def test_doctor_leaves_a_paused_input_closed(tmp_path):
    (config := tmp_path / "config.yaml").write_text(json.dumps({"publish": {"endpoint": free_endpoint()}}))
    Pauses(config).set(None, 600)
    (device,) = (finding for finding in diagnose(config) if finding.topic == "Device")
    assert device.severity == "warning" and "paused" in device.text


def samples_at(url):
    with urlopen(url) as reply, wave.open(io.BytesIO(reply.read())) as wav:
        return np.frombuffer(wav.readframes(wav.getnframes()), "<i2")
