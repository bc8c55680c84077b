"""The test household's real daemon, in a room that never stops sounding."""

import queue
import threading
from contextlib import contextmanager, suppress

import household
import numpy as np
from quirks import patient_pipe
from rigs.running_daemon import PATIENCE_S, RunningDaemon, free_endpoint, wait_until

from earmark.clients.teaching.detections import recent_detections
from earmark.evaluation.demo_sounds import quiet_room
from earmark.kernels.timing import HOP, RATE, TICK

_PAUSE_S = 1.0  # between the room's hops: slower than real time, so a slow test does not outlast the daemon's memory


def chirps(rng):
    """A sound that the household has not been taught."""
    t = np.arange(round(0.8 * RATE)) / RATE
    return (rng.uniform(0.08, 0.12) * np.sin(2 * np.pi * 3300 * t) * (t % 0.2 < 0.1)).astype(np.float32)


def stir(rng):
    """A tick, just loud enough to be told from the room."""
    return 3 * quiet_room(rng, 0.1)


class Room:
    def __init__(self, daemon):
        self.daemon, self.config, self.control = daemon, daemon.config, daemon.control
        self.rng = np.random.default_rng(7)
        self._sounds, self.closed = queue.Queue(), threading.Event()

    def play(self, samples, pause_s=3):
        """Returns once the daemon has heard the sound and the pause after it."""
        fed_s = queue.Queue()
        self._sounds.put((np.pad(samples, (HOP, pause_s * RATE + TICK)), fed_s))
        end_s = fed_s.get(timeout=PATIENCE_S) - TICK / RATE  # the daemon may hold back part of a tick
        wait_until(lambda: self.control.live().position_s >= end_s)

    def detect(self, samples):
        """Play a sound, and return the detections that it caused."""
        known = {detection.id for detection in recent_detections(self.control)}
        self.play(samples)
        return [detection for detection in recent_detections(self.control) if detection.id not in known]

    def stop(self):
        """Kill the daemon."""
        self.closed.set()
        self.daemon.process.kill()
        self.daemon.process.wait()

    def feed(self):
        rng, n_fed = np.random.default_rng(8), 0
        while not self.closed.is_set():
            samples, fed_s = np.zeros(HOP), None
            with suppress(queue.Empty):
                samples, fed_s = self._sounds.get(timeout=_PAUSE_S)
            with suppress(BrokenPipeError):
                self.daemon.feed(samples + quiet_room(rng, len(samples) / RATE))
            n_fed += len(samples)
            if fed_s:
                fed_s.put(n_fed / RATE)


@contextmanager
def live_room(folder, **settings):
    config = household.make(folder, publish={"endpoint": free_endpoint()}, **settings).config
    config.write_text("# Our house\n" + config.read_text())
    with RunningDaemon(config, "--input", "-", env=patient_pipe(folder)) as daemon:
        room = Room(daemon)
        feeder = threading.Thread(target=room.feed, daemon=True)
        feeder.start()
        try:
            daemon.expect_state("listening")
            room.play(np.zeros(HOP))
            yield room
        finally:
            room.closed.set()
            feeder.join(60)
