"""Time `analyze` beside YAMNet, and enrolment, on small and large inputs. One thread each."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import workload
import yamnet_listener
from processes import EARMARK, cost, report

from earmark.daemon.config import load_config


def analyze(config, file, repeats=1):
    return cost(EARMARK, "analyze", "-c", config, "--json", file, repeats=repeats)


def cpu_per_audio_second(config, short, long, seconds, repeats=2):
    """Without start-up and enrolment."""
    start_up = analyze(config, short, repeats=3)
    return (analyze(config, long, repeats).cpu_s - start_up.cpu_s) / seconds


def against_yamnet(load, options):
    config, hour = load.config("house", events=14, scenes=8), load.stream(3600)
    short, peer = load.wav("10s", hour[:160_000]), yamnet_listener.Yamnet(options.yamnet)
    for name, file, seconds in (
        ("1 h, 16 kHz mono", load.wav("hour", hour), 3600),
        ("1 h, 48 kHz stereo", load.wav("stereo", hour[: len(hour) // 6], repeats=6, stereo_48k=True), 3600),
        (f"{options.hours} h, 16 kHz mono", load.wav("hours", hour, repeats=options.hours), 3600 * options.hours),
    ):
        ours = cpu_per_audio_second(config, short, file, seconds, repeats=2 if seconds == 3600 else 1)
        theirs = peer.inference_cpu_per_audio_second()
        beside = f"{ours / theirs:.2f} of YAMNet's inference alone, {1000 * theirs:.2f} ms/s"
        report(f"analyze, 14 events and 8 scenes, {name}: CPU", f"{1000 * ours:.2f} ms/s", beside)
        file.unlink()
    ours = analyze(config, short, repeats=3).cpu_s
    theirs = cost(sys.executable, yamnet_listener.__file__, options.yamnet, short, repeats=3).cpu_s
    report(
        "analyze, 10 s, start-up included: CPU", f"{ours:.2f} s", f"{ours / theirs:.1f} times YAMNet's {theirs:.2f} s"
    )


def many_events(load, options):
    audio = load.stream(1800, events=100)
    short, long = load.wav("10s", audio[:160_000]), load.wav("half-hour", audio)
    one, hundred = load.config("one", events=1), load.config("hundred", events=100)
    report("enrolling 100 events from 5 takes each: CPU", f"{analyze(hundred, short).cpu_s:.1f} s")
    few, many = (cpu_per_audio_second(config, short, long, 1800) for config in (one, hundred))
    report(
        "analyze, 100 events: CPU", f"{1000 * many:.2f} ms/s", f"{many / few:.2f} times 1 event's {1000 * few:.2f} ms/s"
    )


def enrolment(load, options):
    from earmark.daemon.enroller import enrol_in_child
    from earmark.models.enrolment import enrol

    def least(learn, config):
        runs = []
        for _ in range(3):
            shutil.rmtree(config.state_dir, ignore_errors=True)
            cpu_s, wall_s = time.process_time(), time.monotonic()
            learn(config).complete()
            runs.append((time.process_time() - cpu_s, time.monotonic() - wall_s))
        return tuple(map(min, zip(*runs, strict=True)))

    for takes in (1, 5, 50):
        config = load_config(load.config(f"takes-{takes}", events=1, takes=takes))
        cpu_s, _ = least(lambda config: enrol(config, config.state_dir), config)
        _, wall_s = least(enrol_in_child, config)
        report(
            f"enrolling one event from {takes} takes: CPU",
            f"{cpu_s:.2f} s",
            f"{wall_s:.2f} s on the clock in a new process",
        )


PARTS = {"yamnet": against_yamnet, "events": many_events, "enrolment": enrolment}

if __name__ == "__main__":
    parser = workload.parser(__doc__)
    parser.add_argument("--yamnet", type=Path, required=True, help="YAMNet as a .tflite file")
    parser.add_argument("--hours", type=int, default=10, help="of the longest file, at 115 MB each")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    for part in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[part](workload.Workload(options, folder), options)
