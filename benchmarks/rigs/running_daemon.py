"""The real `earmark run` in a process of its own, with a real subscriber."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from earmark.audio.wav import to_pcm16
from earmark.clients import Event, Scene, Status, subscribe
from earmark.clients.control import Control
from earmark.store.config.settings import DEFAULT_ENDPOINT, load_config
from rigs.loopback import free_port

PATIENCE_S = 180  # a loaded machine may have kernels to compile
EARMARK = [sys.executable, "-m", "earmark.cli.main"]


def free_endpoint():
    return f"tcp://127.0.0.1:{free_port()}"


def wait_until(condition, what="the condition", patience_s=PATIENCE_S):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def children_of(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for file in lists for child in _text_if_there(file).split()]


def is_alive(pid):
    stat = _text_if_there(Path(f"/proc/{pid}/stat"))
    return bool(stat) and stat.rpartition(") ")[2][0] != "Z"


def _text_if_there(path):
    try:
        return path.read_text()
    except OSError:
        return ""


class RunningDaemon:
    """Use it in a `with`. The config needs its own endpoint: `publish={"endpoint": free_endpoint()}`.

    With the arguments `"--input", "-"`, `feed` gives it audio, as fast as it can hear. A pause of 2.5 s is an outage.
    """

    def __init__(self, config, *arguments, env=None, prefix=(), **options):
        self.config, self.endpoint = config, load_config(config).publish.endpoint
        assert self.endpoint != DEFAULT_ENDPOINT, "a test must not use the endpoint of a real daemon"
        self.control = Control(config)
        self.received = []  # everything so far, notices included
        self.subscription = subscribe(self.endpoint)
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [*prefix, *EARMARK, "run", "-c", str(config), *map(str, arguments)],
            env=os.environ | (env or {}),
            **{"stdin": subprocess.PIPE, "stderr": self._log} | options,
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.subscription.close()
        self.process.kill()
        self.process.communicate()
        print(self.log)  # shown if the test fails
        self._log.close()

    @property
    def log(self):
        return os.pread(self._log.fileno(), 2**24, 0).decode()

    @property
    def events(self):
        return [item for item in self.received if isinstance(item, Event)]

    @property
    def scenes(self):
        return [item for item in self.received if isinstance(item, Scene)]

    def starts(self):
        return [event.name for event in self.events if event.state == "start"]

    def feed(self, samples):
        self.process.stdin.write(to_pcm16(samples).tobytes())
        self.process.stdin.flush()

    def expect(self, kind, /, **fields):
        """The next item of this type with these fields. A callable is a test of its field."""
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            exited = self.process.poll() is not None
            if item := self.subscription.poll(1.0):
                self.received.append(item)
                if isinstance(item, kind) and all(_fits(getattr(item, key), want) for key, want in fields.items()):
                    return item
            elif exited:
                break
        raise AssertionError(f"no {kind.__name__} with {fields}; the last were {self.received[-3:]}\n{self.log}")

    def expect_state(self, state):
        return self.expect(Status, state=state)

    def finish(self):
        """End standard input, take every message, and return the exit code."""
        self.process.stdin.close()
        self.process.stdin = None
        self.expect_state("stopped")
        return self.process.wait(PATIENCE_S)

    def stop(self):
        """SIGTERM; take every message, and return the exit code."""
        self.process.terminate()
        self.expect_state("stopped")
        return self.process.wait(PATIENCE_S)


def _fits(value, want):
    return want(value) if callable(want) else value == want
