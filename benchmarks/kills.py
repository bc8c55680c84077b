"""Kill the daemon with SIGKILL at random moments of enrolment and reload, with two inputs, YAMNet and the history on.

Each start must learn every class, with no problem, and each kill must leave no process and no recorder behind.
`earmark actions` is killed with it. A third input must stay paused, and an action with a long cooldown must fire once.
At the end, what the surviving cache decides must equal what an empty one does, and the history must be whole.
Exits with 1 otherwise.
"""

import argparse
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from helpers.processes import (
    EARMARK,
    TWO_INPUTS,
    add_yamnet_option,
    cost,
    decisions,
    family,
    family_cpu_s,
    report,
    running,
    subscribed,
    wait_until_listening,
)
from rigs.running_daemon import free_endpoint, is_alive, wait_until
from rigs.virtual_microphone import VirtualMicrophone

from earmark.evaluation.demo_sounds import doorbell, take, write_household
from earmark.kernels.timing import RATE
from earmark.store.history.database import history_file
from earmark.store.history.reader import History
from earmark.store.sounds.recordings import write_wav


def wait_until_well(socket):
    status = wait_until_listening(socket)
    n_classes = len(status.classes.events + status.classes.scenes)
    if status.problems or n_classes != 4 or status.by_input["paused"].state != "paused":
        sys.exit(f"a start went wrong: {status}")


def forget_some(cache, rng):
    """Enough that an enrolment follows."""
    entries = sorted(cache.rglob("*.npz"))
    for entry in rng.sample(entries, max(0, len(entries) - rng.randrange(4))):  # fewer than the four models stay
        entry.unlink()


def enrolment_of(daemon):
    with suppress(OSError):
        return next((pid for pid in family(daemon.pid) if b"enroller" in Path(f"/proc/{pid}/cmdline").read_bytes()), 0)


class Moments:
    """Draws moments by the CPU time of the enrolment's process, so that they fall within it on any machine."""

    def __init__(self, rng):
        self._rng, self._usual_s = rng, 1000.0

    def wait(self, daemon):
        child = wait_until(lambda: enrolment_of(daemon), "an enrolment")
        chosen_s, used_s = self._rng.uniform(0, 1.1 * self._usual_s), 0.0
        while used_s < chosen_s:
            if not is_alive(child):  # it has finished, and the daemon is taking over what it learnt
                self._usual_s = used_s
                return
            with suppress(OSError):
                used_s = max(used_s, family_cpu_s(child))
            time.sleep(0.005)


def kill(daemon, microphone):
    """Returns whether an enrolment was under way."""
    daemon.send_signal(signal.SIGSTOP)  # so that the list of its children is complete
    children, learning = family(daemon.pid)[1:], bool(enrolment_of(daemon))
    daemon.kill()
    daemon.wait()
    wait_until(lambda: not any(map(is_alive, children)) and not microphone.recorders(), "the children to exit", 30)
    return learning


def heard(home):
    return [(m["type"], m["name"], m["offset_s"], m["confidence"]) for m in decisions(home.config, home.stream)[0]]


def history_is_whole(config):
    with closing(sqlite3.connect(history_file(config))) as database:
        return database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def main(n_kills, rng, folder, microphone):
    def daemon():
        return running(EARMARK, "run", "-c", home.config, env=microphone.environ, stderr=subprocess.DEVNULL)

    def actions():
        return running(EARMARK, "actions", "-c", home.config, stderr=subprocess.DEVNULL)

    inputs = TWO_INPUTS | {"paused": {"device": "default"}}
    action = {"when": "doorbell", "cooldown_s": 86400, "run": ["sh", "-c", "echo >> fired"]}
    home = write_household(folder, publish={"endpoint": free_endpoint()}, inputs=inputs, actions=[action])
    cost(EARMARK, "pause", "-c", home.config, "--input", "paused")
    cache, new_take, caught = folder / "state", folder / "sounds/doorbell/new.wav", Counter()
    expected = heard(home)  # also compiles the kernels
    moments = Moments(rng)
    for _ in range(n_kills // 2):
        forget_some(cache, rng)
        with daemon() as process:
            moments.wait(process)
            caught["start"] += kill(process, microphone)
        with subscribed(home.config) as socket, actions() as runner, daemon() as process:
            wait_until_well(socket)
            microphone.play(home.samples[round(home.events[0].start_s * RATE) :][: 2 * RATE], wait=False)
            write_wav(new_take, take(doorbell, np.random.default_rng(rng.randrange(2**32))))  # something to learn
            process.send_signal(signal.SIGHUP)
            moments.wait(process)
            caught["reload"] += kill(process, microphone)
            runner.kill()
        new_take.unlink()
        with subscribed(home.config) as socket, actions(), daemon():
            wait_until_well(socket)
    beside = f"while learning: {caught['start']} at a start, {caught['reload']} in a reload"
    report("kills that left no child and were followed by a good start", str(n_kills // 2 * 2), beside)
    same = heard(home) == expected
    report("decisions from the surviving cache", "the same" if same else "DIFFERENT")
    whole = history_is_whole(home.config)
    report("the history", "whole" if whole else "DAMAGED", f"{len(list(History(home.config).occurrences()))} entries")
    n_fired = len((folder / "fired").read_text()) if (folder / "fired").exists() else 0
    report("firings of the action with a cooldown", str(n_fired))
    return same and whole and n_fired == 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_yamnet_option(parser)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, VirtualMicrophone() as microphone:
        sys.exit(0 if main(options.kills, random.Random(options.seed), Path(folder), microphone) else 1)
