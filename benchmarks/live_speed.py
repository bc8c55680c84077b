"""Time the daemon on a 48 kHz stereo virtual microphone beside a minimal YAMNet listener; also memory and recovery.

14 events and 8 scenes. Needs PulseAudio and ALSA's plugins, as the tests do.
"""

import math
import os
import shutil
import subprocess
import sys
import tempfile
import time

import numpy as np
import soxr
import zmq
from helpers import workload, yamnet_listener
from helpers.processes import (
    EARMARK,
    add_yamnet_option,
    cost,
    family_cpu_s,
    family_pss_mib,
    is_listening,
    questions_held,
    receive,
    report,
    running,
    subscribed,
    wait_until_listening,
)
from rigs.virtual_microphone import VirtualMicrophone

from earmark.clients.control import Control
from earmark.daemon.sources.child import RESAMPLER_LAG
from earmark.evaluation.demo_sounds import quiet_room
from earmark.kernels.timing import RATE
from earmark.messages import Event, Scene
from earmark.store.config.settings import load_config

QUESTIONS_MIB = 16e6 / 2**20
RECORDED = "--format=float32le", "--channels=1", "--rate=48000", "--latency-msec=5"


def daemon(config, microphone):
    return running(EARMARK, "run", "-c", config, env=microphone.environ, stderr=subprocess.DEVNULL)


def cpu(load, config, microphone, options):
    """earmark, the peer, and the peer's capture alone listen to the same audio at the same time."""
    peer = running(sys.executable, yamnet_listener.__file__, options.yamnet, env=microphone.environ)
    capture = running(sys.executable, yamnet_listener.__file__, env=microphone.environ)
    with subscribed(config) as socket, daemon(config, microphone) as ours, peer as theirs, capture as bare:
        wait_until_listening(socket)
        time.sleep(3)
        pids = ours.pid, theirs.pid, bare.pid
        houses = {f"{gap_s} s between sounds": load.stream(options.seconds, gap_s=gap_s) for gap_s in (15, 2.5)}
        for name, audio in (houses | {"a quiet room": quiet_room(load.rng, options.seconds)}).items():
            player = microphone.play(audio, wait=False)
            before, began = np.array([*map(family_cpu_s, pids)]), time.monotonic()
            player.wait()
            ms, peer_ms, bare_ms = 1000 * ([*map(family_cpu_s, pids)] - before) / (time.monotonic() - began)
            beside = f"{ms / peer_ms:.2f} of the YAMNet listener's {peer_ms:.2f} ms/s; capture alone {bare_ms:.2f} ms/s"
            report(f"live, {name}: CPU of all processes", f"{ms:.2f} ms/s", beside)


def _timed(config, microphone, audio):
    """Plays it. A recorder of our own notes when the sound server delivers each sample, so the daemon is not touched.

    Returns the messages with their times, what was recorded, a function from its samples to their times, and the
    sample at which the daemon began.
    """
    arrivals, recorded, deliveries, seconds = [], bytearray(), [], len(audio) / RATE
    with (
        running(
            "parec", "--device=room.monitor", *RECORDED, env=microphone.environ, stdout=subprocess.PIPE
        ) as recorder,
        subscribed(config) as socket,
        daemon(config, microphone),
    ):
        end, pipe = math.inf, recorder.stdout.fileno()
        while time.monotonic() < end:
            ready = dict(zmq.zmq_poll([(socket, zmq.POLLIN), (pipe, zmq.POLLIN)]))
            now, message = time.monotonic(), receive(socket) if socket in ready else None
            if pipe in ready:
                recorded += os.read(pipe, 2**20)
                deliveries.append((now, len(recorded) // 4))
            if is_listening(message) and end == math.inf:
                microphone.play(audio, wait=False)
                end = time.monotonic() + seconds
            elif isinstance(message, Event | Scene) and now > end - seconds + 2:  # past the start's backlog
                arrivals.append((now, message))
        recorder.terminate()
        from_s = Control(config).live().position_s - 20
        heard = Control(config).audio(from_s, from_s + 16)
    ours = soxr.resample(np.frombuffer(recorded, np.float32, len(recorded) // 4), 48_000, RATE)
    delivered, n_frames = np.array(deliveries).T
    began = _lag(ours[round(from_s * RATE) :], heard) + RESAMPLER_LAG
    return arrivals, ours, lambda sample: delivered[np.searchsorted(n_frames, 3 * sample)], began


def _lag(whole, part):
    """Clips repeat, so the search ends where the part had surely begun."""
    n = len(whole) - 1
    return np.fft.irfft(np.fft.rfft(np.diff(whole)) * np.fft.rfft(np.diff(part), n).conj(), n)[: 8 * RATE].argmax()


def delay(load, config, microphone, options):
    arrivals, _, time_of, began = _timed(config, microphone, load.stream(options.seconds, gap_s=0.5, taught_share=1))
    ms = [1000 * (now - time_of(round(message.decided_s * RATE) + began)) for now, message in arrivals]
    beside = f"median {np.median(ms):.1f} ms, {len(ms)} messages"
    report("from a block's capture to the subscriber, 99th percentile", f"{np.percentile(ms, 99):.1f} ms", beside)


def faint(load, config, microphone, options):
    audio = load.stream(3 * options.seconds, gap_s=5, taught_share=1, above_db=(3, 8))
    arrivals, recorded, time_of, _ = _timed(config, microphone, audio)
    starts = [(now, one.name) for now, one in arrivals if isinstance(one, Event) and one.state == "start"]
    lag, delays_s = _lag(recorded, audio), []
    for sample, name in load.starts:
        later_s = (now - time_of(lag + sample) for now, heard in starts if heard == name)
        delays_s += [one for one in later_s if 0 < one < 5][:1]
    beside = f"median {np.median(delays_s):.2f} s; {len(delays_s)} of {len(load.starts)} were found"
    report(
        "from a faint sound's start to the subscriber, 90th percentile", f"{np.percentile(delays_s, 90):.2f} s", beside
    )


def memory(load, config, microphone, options):
    def peak_mib(pid, busy):
        peak = 0
        while busy():
            peak = max(peak, family_pss_mib(pid))
            time.sleep(0.05)
        return peak

    with subscribed(config) as socket, daemon(config, microphone) as ours:
        wait_until_listening(socket)
        shutil.rmtree(load_config(config).state_dir)
        with running(EARMARK, "reload", "-c", config, stdout=subprocess.DEVNULL) as reload:
            enrolling = peak_mib(ours.pid, lambda: reload.poll() is None)
        microphone.play(load.stream(options.seconds), wait=False)
        end = time.monotonic() + options.seconds
        listening = peak_mib(ours.pid, lambda: time.monotonic() < end)
        _, held_mib = questions_held(config)
    report("all processes while enrolling everything: peak PSS", f"{enrolling:.0f} MiB")
    unfilled = max(0, load_config(config).history_s - options.seconds) * 2 * RATE / 2**20 + QUESTIONS_MIB - held_mib
    beside = f"at most {unfilled:.0f} more with the history and the questions full"
    report("all processes while listening: peak PSS", f"{listening:.0f} MiB", beside)


def start_up(load, config, microphone, options):
    runs = []
    for _ in range(5):
        with subscribed(config) as socket:
            began = time.monotonic()
            with daemon(config, microphone) as ours:
                wait_until_listening(socket)
                runs.append((time.monotonic() - began, family_cpu_s(ours.pid)))
    report("start to listening, caches warm", f"{min(runs)[0]:.2f} s", f"CPU {min(runs)[1]:.2f} s")
    with subscribed(config) as socket, daemon(config, microphone):
        wait_until_listening(socket)
        for name, arguments in {"--help": ["--help"], "status": ["status", "-c", config]}.items():
            taken = cost(EARMARK, *arguments, repeats=10)
            report(f"earmark {name}", f"{taken.wall_s:.3f} s", f"CPU {taken.cpu_s:.3f} s")
        runs = []
        for _ in range(10):
            began = time.monotonic()
            with running(EARMARK, "listen", "-c", config, stdout=subprocess.PIPE) as listener:
                listener.stdout.readline()
                runs.append((time.monotonic() - began, family_cpu_s(listener.pid)))
        report("earmark listen, to its first line", f"{min(runs)[0]:.3f} s", f"CPU {min(runs)[1]:.3f} s")


def recovery(load, config, microphone, options):
    def seconds_until(state, action):
        action()
        began = time.monotonic()
        while getattr(receive(socket), "state", None) != state:
            pass
        return time.monotonic() - began

    faults = {"killed": (microphone.kill, microphone.start), "frozen": (microphone.freeze, microphone.thaw)}
    with subscribed(config) as socket, daemon(config, microphone):
        wait_until_listening(socket)
        for name, (fail, mend) in faults.items():
            noticed_s = seconds_until("no_input", fail)
            time.sleep(4)  # until the retries are at their slowest
            beside = f"listening {seconds_until('listening', mend):.1f} s after its return"
            report(f"sound server {name}: to no_input", f"{noticed_s:.1f} s", beside)


PARTS = {"cpu": cpu, "delay": delay, "faint": faint, "memory": memory, "start-up": start_up, "recovery": recovery}

if __name__ == "__main__":
    parser = workload.parser(__doc__)
    add_yamnet_option(parser)
    parser.add_argument("--seconds", type=int, default=120, help="of listening, in each part")
    parser.add_argument("--builtin", action="store_true", help="run earmark with `encoders: builtin`")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        load = workload.Workload(options, folder)
        config = load.config("house", events=14, scenes=8, **({"encoders": "builtin"} if options.builtin else {}))
        cost(EARMARK, "analyze", "-c", config, load.wav("short", load.stream(10)))  # enrols
        for part in options.parts:
            with VirtualMicrophone(rate=48_000, channels=2) as microphone:
                PARTS[part](load, config, microphone, options)
