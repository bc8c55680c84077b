"""What inputs cost: where a microphone's CPU time goes, and the CPU, memory and drops of 1, 4 and 16 RTSP streams.

14 events and 8 scenes, with 15 s between sounds. Needs PulseAudio and GStreamer's RTSP server, as the tests do.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing

import numpy as np
import yaml
from helpers import workload, yamnet_listener
from helpers.processes import (
    EARMARK,
    add_yamnet_option,
    cost,
    family,
    family_pss_mib,
    report,
    running,
    subscribed,
    wait_until_listening,
)
from rigs.cameras import RtspCamera
from rigs.virtual_microphone import VirtualMicrophone

from earmark.clients.control import Control
from earmark.kernels.timing import RATE
from earmark.store.config.settings import load_config


def listening_daemon(stack, config, **options):
    socket = stack.enter_context(subscribed(config))
    daemon = stack.enter_context(running(EARMARK, "run", "-c", config, stderr=subprocess.DEVNULL, **options))
    wait_until_listening(socket)
    socket.close()
    return daemon


def ms_per_second(pids, seconds):
    """Each process's CPU time, by the clock that clock_getcpuclockid(3) gives."""
    time.sleep(3)
    before = [time.clock_gettime(~pid << 3 | 2) for pid in pids]
    time.sleep(seconds)
    return 1000 * (np.array([time.clock_gettime(~pid << 3 | 2) for pid in pids]) - before) / seconds


def microphone(load, config, options):
    """All of them listen to the same 48 kHz stereo audio at the same time."""
    audio = load.stream(options.seconds + 3, gap_s=15)
    with VirtualMicrophone() as room, ExitStack() as stack:
        ours = listening_daemon(stack, config, env=room.environ)
        untaught = listening_daemon(stack, load.config("untaught", events=0), env=room.environ)
        bare = stack.enter_context(running(sys.executable, yamnet_listener.__file__, env=room.environ))
        peer = stack.enter_context(running(sys.executable, yamnet_listener.__file__, options.yamnet, env=room.environ))
        room.play(audio, wait=False)
        pids = [*family(ours.pid), untaught.pid, bare.pid, peer.pid]
        listener, capture, overhead, alone, theirs = ms_per_second(pids, options.seconds)
    total = listener + capture
    report("all processes", f"{total:.2f} ms/s", f"{total / theirs:.2f} of the YAMNet listener's {theirs:.2f} ms/s")
    report("  the capture process", f"{capture:.2f} ms/s", f"sounddevice alone: {alone:.2f} ms/s")
    report("  conditioning, recent audio, wake-ups and heartbeats", f"{overhead:.2f} ms/s", "with nothing taught")
    report("  the detectors", f"{listener - overhead:.2f} ms/s", "the rest")


def streams(load, config, options):
    settings, first_mib = yaml.safe_load(config.read_text()), 0
    with closing(RtspCamera(load.wav("camera", load.stream(options.seconds + 60, gap_s=15)))) as camera:
        for n in (1, 4, 16):
            inputs = {f"camera {k}": {"url": f"{camera.url}?number={k}"} for k in range(n)}
            config.write_text(yaml.safe_dump(settings | {"inputs": inputs}))
            with ExitStack() as stack:
                daemon = listening_daemon(stack, config)
                listener, *captures = ms_per_second(family(daemon.pid), options.seconds)
                unfilled_s = max(0, load_config(config).history_s - Control(config).live().position_s)
                mib = family_pss_mib(daemon.pid) + n * unfilled_s * 2 * RATE / 2**20
                dropped_s = Control(config).status().status.dropped_s
            first_mib = first_mib or mib
            total, further = listener + sum(captures), f"{(mib - first_mib) / (n - 1):.1f} MiB" if n > 1 else "-"
            report(
                f"{n} streams: CPU", f"{total:.1f} ms/s", f"{total / n:.2f} each, {np.mean(captures):.2f} of it capture"
            )
            report("  PSS, once the recent audio has filled", f"{mib:.0f} MiB", f"for each further input: {further}")
            report("  dropped", f"{dropped_s:.1f} s")
    config.write_text(yaml.safe_dump(settings))


PARTS = {"microphone": microphone, "streams": streams}

if __name__ == "__main__":
    parser = workload.parser(__doc__)
    add_yamnet_option(parser)
    parser.add_argument("--seconds", type=int, default=60, help="of listening, in each run")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        load = workload.Workload(options, folder)
        config = load.config("house", events=14, scenes=8)
        cost(EARMARK, "analyze", "-c", config, load.wav("short", load.stream(10)))  # enrols
        for part in options.parts:
            PARTS[part](load, config, options)
