"""What users stored with release 0.1.0 still opens, and the programs in its docs still work."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner
from household import earmark
from rigs import needs
from rigs.running_daemon import EARMARK, wait_until

from earmark.audio.decoding import read_recording
from earmark.audio.wav import to_pcm16
from earmark.cli.main import cli
from earmark.store.config.settings import load_config

RELEASE = Path(__file__).with_name("release-0.1.0")
HEARD = ["doorbell", "Küche fertig"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return shutil.copytree(RELEASE, tmp_path_factory.mktemp("home"), dirs_exist_ok=True)


def stored(name):
    return json.loads((RELEASE / name).read_text())


def output_of(home, *arguments):
    done = earmark(*arguments, cwd=home)
    assert done.returncode == 0, done.stderr
    return done.stdout


def parsed(lines):
    """Without a last line that is still being written."""
    return [json.loads(line) for line in lines.split("\n")[:-1]]


def starts(messages):
    return {m["name"]: m["confidence"] for m in messages if m["type"] == "event" and m["state"] == "start"}


def field_types(message):
    return {(name, type(value)) for name, value in message.items() if value is not None}


@pytest.fixture(scope="module")
def analysed(home):
    return parsed(output_of(home, "analyze", "--json", "stream.wav"))


def test_its_config_and_sounds_are_heard_as_before(analysed):
    assert list(starts(analysed)) == HEARD
    assert [m["name"] for m in analysed if m["type"] == "scene"] == ["rain"]


def test_check_finds_every_take_and_keeps_its_fields(home):
    for before, now in zip(stored("check.json"), json.loads(output_of(home, "check", "--json")), strict=True):
        assert before.keys() <= now.keys()
        assert [str(Path(take).relative_to(home)) for take in now["takes"]] == list(before["takes"])


@pytest.mark.parametrize("name", ["bert", "contrast", "yamnet"])
def test_its_encoder_folders_are_used(home, analysed, name):
    if name == "yamnet":
        shutil.copy(needs.yamnet(), home / "encoders/yamnet/yamnet.tflite")
    (home / "joined.yaml").write_text((home / "config.yaml").read_text() + f"encoders: [builtin, encoders/{name}]\n")
    joined = starts(parsed(output_of(home, "analyze", "-c", "joined.yaml", "--json", "stream.wav")))
    assert list(joined) == HEARD
    assert joined != starts(analysed)


def test_the_configs_in_its_docs_are_valid(tmp_path):
    hosts = []
    for text in (RELEASE / "documented.yaml").read_text().split("---\n"):
        (tmp_path / "config.yaml").write_text(text)
        hosts.append(load_config(tmp_path / "config.yaml").host)
    assert {"porch", "kitchen", "hall"} <= set(hosts)


def test_every_command_keeps_its_options():
    for command, options in stored("commands.json").items():
        result = CliRunner().invoke(cli, [command, "--help"])
        assert result.exit_code == 0, command
        assert set(options) <= set(re.findall(r"--?[\w-]+", result.output)), command


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_its_programs_key_and_cursor_follow_the_daemon(home):
    """In a network namespace, so that they run unchanged on the default ports."""
    needs.root()
    loopback = f'{needs.program("ip", apt="iproute2")} link set lo up && exec "$@"'
    isolated = [needs.program("unshare", apt="util-linux"), "--net", "sh", "-c", loopback, "sh"]
    audio = to_pcm16(read_recording(home / "stream.wav")).tobytes()
    key = ["--key", "laptop.key", "tcp://127.0.0.1:5560"]
    with ExitStack() as stack:
        command = [*isolated, *EARMARK, "run", "--input", "-"]
        daemon = stack.enter_context(running(command, cwd=home, stdin=subprocess.PIPE))
        network = Path(f"/proc/{daemon.pid}/ns/net")
        wait_until(lambda: network.readlink() != Path("/proc/self/ns/net").readlink(), "the namespace")

        def start(name, *command):
            file = stack.enter_context((home / f"{name}.out").open("w"))
            options = {"cwd": home, "stdout": file, "env": os.environ | {"PYTHONUNBUFFERED": "1"}}
            stack.enter_context(running(["nsenter", f"--net={network}", *command], **options))
            return Path(file.name).read_text

        def program(name):
            return start(name, sys.executable, f"programs/{name}.py")

        listened = start("listen", *EARMARK, "listen", "--json", *key)
        readme, match, plain_socket = map(program, ["readme", "match", "plain_socket"])
        wait_until(lambda: any(m.get("classes", {}).get("events") for m in parsed(listened())), "the classes")

        def heard_by_all():
            """A plain socket misses what comes before it has connected, so the stream is played until then."""
            daemon.stdin.write(audio)
            daemon.stdin.flush()
            status = earmark("status", "--json", cwd=home)
            return status.returncode == 0 and all(read() for read in (readme, match, plain_socket)) and status.stdout

        status = json.loads(wait_until(heard_by_all, "every program's output"))
        from_cursor = program("cursor")  # no more audio comes, so it can only fetch what it missed
        wait_until(lambda: "Küche fertig end" in from_cursor(), "the missed events")
        wait_until(lambda: "Küche fertig" in starts(parsed(listened())), "the events under the key")

    assert re.search(r"(?m)^(doorbell|Küche fertig) [01]\.\d+$", readme())
    assert "Somebody is at the door" in match()
    assert re.match(r"event/doorbell/start [01]\.\d+\n", plain_socket())
    assert from_cursor().splitlines()[0].endswith(" doorbell start")
    assert field_types(stored("status.json")) <= field_types(status)
    messages = [*parsed(listened()), status["status"]]
    for before in parsed((RELEASE / "messages.jsonl").read_text()):
        assert any(field_types(before) <= field_types(now) and now["v"] == 1 for now in messages), before
