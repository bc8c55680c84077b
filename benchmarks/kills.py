"""Kill the daemon with SIGKILL at random moments of enrolment and reload, on a virtual microphone.

Each start must learn every class, with no problem, and each kill must leave no process and no recorder behind.
At the end, what the surviving cache decides must equal what an empty one does. Exits with 1 otherwise.
"""

import argparse
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from processes import EARMARK, family, is_listening, receive, report, running, subscribed

from earmark.clients.demo_sounds import write_household
from earmark.daemon.messages import decode

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from running_daemon import free_endpoint, is_alive, wait_until
from virtual_microphone import VirtualMicrophone


def wait_until_well(socket):
    while not is_listening(status := receive(socket)):
        pass
    if status.problems or len(status.classes.events + status.classes.scenes) != 4:
        sys.exit(f"a start went wrong: {status}")


def forget_some(cache, rng):
    """Enough that an enrolment follows."""
    for entry in cache.rglob("*.npz"):
        if rng.random() < 0.6:
            entry.unlink()


def kill(daemon, microphone):
    """Returns whether an enrolment was under way."""
    daemon.send_signal(signal.SIGSTOP)  # so that the list of its children is complete
    children = family(daemon.pid)[1:]
    daemon.kill()
    daemon.wait()
    wait_until(lambda: not any(map(is_alive, children)) and not microphone.recorders(), "the children to exit", 30)
    return len(children) > 1


def decisions(home):
    lines = subprocess.check_output([EARMARK, "analyze", "-c", home.config, "--json", home.stream]).splitlines()
    return [(m.topic, m.offset_s, m.confidence) for m in map(decode, lines) if m.topic != "status"]


def main(n_kills, rng, folder, microphone):
    def daemon():
        return running(EARMARK, "run", "-c", home.config, env=microphone.environ, stderr=subprocess.DEVNULL)

    def wait_for_enrolment(process):
        """Returns when its child has started, or after a while if the cache was enough."""
        deadline = time.monotonic() + 2 * enrolment_s
        while len(family(process.pid)) < 3 and time.monotonic() < deadline:
            time.sleep(0.01)

    home, cache, caught = write_household(folder, publish={"endpoint": free_endpoint()}), folder / "state", Counter()
    expected = decisions(home)  # also compiles the kernels
    shutil.rmtree(cache)
    began = time.monotonic()
    decisions(home)
    enrolment_s = time.monotonic() - began
    for _ in range(n_kills // 2):
        forget_some(cache, rng)
        with daemon() as process:
            wait_for_enrolment(process)
            time.sleep(rng.uniform(0, enrolment_s))
            caught["start"] += kill(process, microphone)
        with subscribed(home.config) as socket, daemon() as process:
            wait_until_well(socket)
            forget_some(cache, rng)
            process.send_signal(signal.SIGHUP)
            wait_for_enrolment(process)
            time.sleep(rng.uniform(0, enrolment_s))
            caught["reload"] += kill(process, microphone)
        with subscribed(home.config) as socket, daemon():
            wait_until_well(socket)
    beside = f"while learning: {caught['start']} at a start, {caught['reload']} in a reload"
    report("kills that left no child and were followed by a good start", str(n_kills // 2 * 2), beside)
    same = decisions(home) == expected
    report("decisions from the surviving cache", "the same" if same else "DIFFERENT")
    return same


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, VirtualMicrophone() as microphone:
        sys.exit(0 if main(options.kills, random.Random(options.seed), Path(folder), microphone) else 1)
