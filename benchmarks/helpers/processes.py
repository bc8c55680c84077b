"""Running the `earmark` command, and measuring a process together with its children. Linux only."""

import json
import os
import re
import resource
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import zmq

from earmark.clients.control import Control
from earmark.errors import EarmarkError
from earmark.messages import Status, decode
from earmark.store.config.settings import load_config

TWO_INPUTS = {"left": {"channel": 1}, "right": {"channel": 2}}  # of the default microphone
EARMARK = Path(sys.executable).with_name("earmark")
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each start would compile the libraries afresh


def add_yamnet_option(parser):
    """earmark then uses that file too, whatever is installed."""

    def use(text):
        os.environ["EARMARK_YAMNET"] = str(path := Path(text).resolve())
        return path

    parser.add_argument("--yamnet", type=use, required=True, help="YAMNet as a .tflite file")


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    wall_s: float


def cost(*command, repeats=1):
    """The least of `repeats` runs."""
    runs = []
    for _ in range(repeats):
        began = time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {command}")
        runs.append((usage.ru_utime + usage.ru_stime, time.monotonic() - began))
    return Cost(*map(min, zip(*runs, strict=True)))


def peak_mib(*command):
    """The kernel's mark of resident memory. The one that `wait4` gives would start at this process's own."""
    peak_kib = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            if mark := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                peak_kib = int(mark[1])
            time.sleep(0.1)
    if process.returncode:
        sys.exit(f"failed: {command}")
    return peak_kib / 1024


def decisions(config, *files, earmark=EARMARK):
    """The events and scenes that the command prints, and its CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    lines = subprocess.check_output([earmark, "analyze", "-c", config, "--json", *files]).splitlines()
    decisions = [message for message in map(json.loads, lines) if message["type"] in ("event", "scene")]
    return decisions, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def subscribed(config):
    """A plain ZeroMQ socket, which may be made before the daemon starts."""
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.rcvhwm, socket.rcvtimeo, socket.reconnect_ivl, socket.linger = 0, 600_000, 10, 0
        socket.subscribe(b"")
        socket.connect(load_config(config).publish.endpoint)
        yield socket


def receive(socket):
    return decode(socket.recv_multipart()[1])


def is_listening(message):
    return isinstance(message, Status) and message.state == "listening"


def wait_until_listening(socket):
    while not is_listening(status := receive(socket)):
        pass
    return status


def family(pid):
    pids = [pid]
    with suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            pids += [member for child in children.read_text().split() for member in family(int(child))]
    return pids


def family_cpu_s(pid):
    """To the nanosecond: ~pid << 3 | 2 is the clock that clock_getcpuclockid(3) gives."""
    return sum(time.clock_gettime(~member << 3 | 2) for member in family(pid))


def family_pss_mib(pid):
    """The PSS that they would have on a machine of their own.

    The kernel's figure would be lower, since it splits each library with every process that maps it, this one included.
    """
    anonymous_kib, file_kib = 0, {}
    for member in family(pid):
        with suppress(OSError):
            for line in Path(f"/proc/{member}/smaps").read_text().splitlines():
                key, *values = line.split()
                if not key.endswith(":"):
                    mapping = tuple(values[1:4])  # offset, device, inode
                elif key == "Rss:":
                    resident_kib = int(values[0])
                elif key == "Anonymous:":
                    anonymous_kib += int(values[0])
                    file_kib[mapping] = max(file_kib.get(mapping, 0), resident_kib - int(values[0]))
    return (anonymous_kib + sum(file_kib.values())) / 1024


def questions_held(config):
    """How many questions the running daemon has, and the MiB of their audio."""
    control, n_bytes = Control(config), 0
    questions = control.questions()
    for clip in {clip for question in questions for clip in question.clips}:
        with suppress(EarmarkError):  # a better one has taken its place
            n_bytes += control.question_audio(clip).nbytes
    return len(questions), n_bytes / 2**20


def report(what, figure, beside=""):
    print(f"{what:<64}{figure:>14}  {beside}".rstrip(), flush=True)
