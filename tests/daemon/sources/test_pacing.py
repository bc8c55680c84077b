import numpy as np
import pytest

from earmark.daemon.sources import pacing

RATE, TICK = 48_000, 23_040


class Simulation:
    """The clock, the stream, the ring and the order to stop, all in one. Frames come in steps of about `steps_s`."""

    blocksize, samplerate = TICK, RATE

    def __init__(self, steps_s, oversleep_at=None):
        self._arrivals = np.cumsum([0, *steps_s * np.random.default_rng(0).uniform(0.99, 1.01, len(steps_s))])
        self._oversleep_at = oversleep_at
        self.now, self.looks, self.delays_s = 0.0, 0, []

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        if self._oversleep_at and self.now > self._oversleep_at:
            self.now, self._oversleep_at = self.now + 0.53, None

    @property
    def read_available(self):
        self.looks += 1
        return (
            int(self._arrivals[self._arrivals.searchsorted(self.now, "right") - 1] * RATE) - len(self.delays_s) * TICK
        )

    def read(self, n_frames):
        needed_s = (len(self.delays_s) + 1) * n_frames / RATE
        self.delays_s.append(self.now - self._arrivals[self._arrivals.searchsorted(needed_s)])
        return b"", False

    def write(self, frames):
        pass

    def is_set(self):
        return self.now > self._arrivals[-1] - 1

    def run(self, monkeypatch):
        monkeypatch.setattr(pacing, "time", self)
        pacing.copy_ticks(self, self, until=self)
        assert min(self.delays_s) >= 0  # so a read never waits
        return np.array(self.delays_s)


@pytest.mark.parametrize("step_s", [0.001, 0.0213, 0.05, 0.24])
def test_each_tick_is_read_soon_and_with_few_looks(monkeypatch, step_s):
    simulation = Simulation(np.full(round(60 / step_s), step_s))
    assert simulation.run(monkeypatch).max() < 0.0041
    assert simulation.looks < 12 * len(simulation.delays_s)


def test_a_late_wake_up_does_not_stay_late(monkeypatch):
    delays_s = Simulation(np.full(600, 0.05), oversleep_at=10).run(monkeypatch)
    assert 1 <= (delays_s > 0.0041).sum() <= 4


def test_it_follows_a_server_whose_steps_shrink(monkeypatch):
    delays_s = Simulation(np.array([0.1] * 100 + [0.002] * 5000)).run(monkeypatch)
    assert delays_s[-12:].max() < 0.0041
