"""Time `analyze` beside YAMNet, the other commands on files, and enrolment. One thread each.

A short run: --minutes 10 --hours 0
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from helpers import workload, yamnet_listener
from helpers.processes import EARMARK, add_yamnet_option, cost, peak_mib, receive, report, running, subscribed

from earmark.clients.control import Control
from earmark.daemon.enroller import enrol_in_child
from earmark.kernels.timing import RATE
from earmark.store.config.settings import load_config
from earmark.store.enrolment.engine import enrol


def analyze(config, file, *options, repeats=1):
    return cost(EARMARK, "analyze", "-c", config, "--json", *options, file, repeats=repeats).cpu_s


def against_yamnet(load, options):
    config, audio = load.config("house", events=14, scenes=8), load.stream(60 * options.minutes)
    short, peer = load.wav("10s", audio[: 10 * RATE]), yamnet_listener.Yamnet(options.yamnet)
    report("enrolling 14 events and 8 scenes, start-up included: CPU", f"{analyze(config, short):.1f} s")
    start_up = analyze(config, short, repeats=3)
    theirs = cost(sys.executable, yamnet_listener.__file__, options.yamnet, short, repeats=3).cpu_s
    report("analyze, 10 s, start-up included: CPU", f"{start_up:.2f} s", f"YAMNet alone {theirs:.2f} s")

    def compare(name, file, seconds, repeats=2, config=config, start_up=start_up):
        ours = (analyze(config, file, repeats=repeats) - start_up) / (seconds - 10)
        theirs = peer.inference_cpu_per_audio_second()
        beside = f"{ours / theirs:.2f} of YAMNet's inference alone, {1000 * theirs:.2f} ms/s"
        report(f"analyze, {seconds // 60} min, {name}: CPU", f"{1000 * ours:.2f} ms/s", beside)
        file.unlink()

    seconds = len(audio) // RATE
    compare("16 kHz mono", load.wav("mono", audio), seconds)
    builtin = load.config("builtin", events=14, scenes=8, encoders="builtin")
    compare("encoders: builtin", load.wav("mono", audio), seconds, 2, builtin, analyze(builtin, short, repeats=3))
    compare("48 kHz stereo", load.wav("stereo", audio[: len(audio) // 6], repeats=6, stereo_48k=True), seconds)
    if times := 3600 * options.hours // seconds:
        compare("16 kHz mono", load.wav("hours", audio, repeats=times), times * seconds, repeats=1)
    _understanding(load, config, load.wav("labelled", audio), options)


def _understanding(load, config, file, options):
    outputs = "--plot", file.with_suffix(".png"), "--labels", file.with_suffix(".txt")
    report(f"analyze --plot --labels, {options.minutes} min: CPU", f"{analyze(config, file, *outputs):.1f} s")
    report(f"evaluate, {options.minutes} min: CPU", f"{cost(EARMARK, 'evaluate', '-c', config, file).cpu_s:.1f} s")
    report("check: CPU", f"{cost(EARMARK, 'check', '-c', config).cpu_s:.1f} s")


def many_events(load, options):
    audio = load.stream(60 * options.minutes, events=100)
    short, long = load.wav("10s", audio[: 10 * RATE]), load.wav("long", audio)
    one, hundred = load.config("one", events=1), load.config("hundred", events=100)
    report("enrolling 100 events, start-up included: CPU", f"{analyze(hundred, short):.1f} s")
    few, many = (
        (analyze(config, long, repeats=2) - analyze(config, short, repeats=3)) / (len(audio) / RATE - 10)
        for config in (one, hundred)
    )
    beside = f"{many / few:.2f} times 1 event's {1000 * few:.2f} ms/s"
    report("analyze, 100 events: CPU", f"{1000 * many:.2f} ms/s", beside)
    _changes(hundred, {"one more take among them": lambda: load.add_takes(hundred, 1)})


def review(load, options):
    config, audio = load.config("house", events=14, scenes=8), load.stream(60 * options.minutes)
    analyze(config, load.wav("10s", audio[: 10 * RATE]))  # enrols
    for repeats in filter(None, (1, 60 * options.hours // options.minutes)):
        file, name = load.wav("long", audio, repeats), f"review --from, {repeats * options.minutes} min"
        command = EARMARK, "review", "-c", config, "--json", "--from", file
        ours, theirs = cost(*command).cpu_s, analyze(config, file)
        report(f"{name}: CPU", f"{ours:.1f} s", f"{ours / theirs:.2f} of analyze; peak {peak_mib(*command):.0f} MiB")

    def answer(n_yes, n_no):
        load.add_takes(config, n_yes)
        load.add_corrections(config, n_no)

    answers = {"100 answers at once": (50, 50), "one more yes": (1, 0), "one more no": (0, 1)}
    _changes(config, {name: partial(answer, *counts) for name, counts in answers.items()})


def _changes(config, changes):
    def cpu_s():
        """The daemon's, with that of its finished children."""
        ticks = Path(f"/proc/{daemon.pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    command = EARMARK, "run", "-c", config, "--input", "-"
    with subscribed(config) as socket, running(*command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as daemon:
        while receive(socket).state == "starting":
            pass
        for name, change in changes.items():
            change()
            began, before_s = time.monotonic(), cpu_s()
            Control(config).reload()
            report(f"{name}, until in effect", f"{time.monotonic() - began:.1f} s", f"CPU {cpu_s() - before_s:.1f} s")


def enrolment(load, options):
    def least(learn, config):
        runs = []
        for _ in range(2):
            shutil.rmtree(config.state_dir, ignore_errors=True)
            before = _own_and_childrens_cpu_s()
            learn(config).complete()
            runs.append(_own_and_childrens_cpu_s() - before)
        return min(runs)

    configs = {
        f"one event from {n} take{'s' * (n > 1)}": load.config(f"takes-{n}", events=1, takes=n) for n in (1, 5, 50)
    }
    for name, path in (configs | {"one scene from 10 s": load.config("scene", events=0, scenes=1)}).items():
        config = load_config(path)
        here, in_child = least(lambda config: enrol(config, config.state_dir), config), least(enrol_in_child, config)
        report(f"enrolling {name}: CPU", f"{here:.2f} s", f"{in_child:.2f} s in a new process, as the daemon does it")


def _own_and_childrens_cpu_s():
    return sum(os.times()[:4])


PARTS = {"yamnet": against_yamnet, "events": many_events, "review": review, "enrolment": enrolment}

if __name__ == "__main__":
    parser = workload.parser(__doc__)
    add_yamnet_option(parser)
    parser.add_argument("--minutes", type=int, default=60, help="of the usual file")
    parser.add_argument("--hours", type=int, default=10, help="of the longest file, at 115 MB each; 0 leaves it out")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    for part in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[part](workload.Workload(options, folder), options)
