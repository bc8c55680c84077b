import numpy as np
import pytest

from earmark.daemon.sources import pacing

RATE, TICK = 48_000, 23_040


class Simulation:
    """The clock, the stream, the ring and the order to stop, all in one. Frames come in steps of about `steps_s`."""

    samplerate = RATE

    def __init__(self, steps_s, oversleep_at=None, buffer=4 * TICK, period=TICK):
        self._arrivals = np.cumsum([0, *steps_s * np.random.default_rng(0).uniform(0.99, 1.01, len(steps_s))])
        self._oversleep_at, self._buffer, self._n_read = oversleep_at, buffer, 0
        self.now, self.looks, self.delays_s, self.latency = 0.0, 0, [], (buffer - period) / RATE

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        if self._oversleep_at and self.now > self._oversleep_at:
            self.now, self._oversleep_at = self.now + 0.53, None

    @property
    def read_available(self):
        self.looks += 1
        available = int(self._arrivals[self._arrivals.searchsorted(self.now, "right") - 1] * RATE) - self._n_read
        assert available <= self._buffer, "the buffer overflowed"
        return available

    def read(self, n_frames):
        self._n_read += n_frames
        assert self.now >= self._arrival_of(self._n_read), "a read waited"
        return bytes(n_frames), False

    def write(self, frames):
        assert len(frames) == TICK or self._n_read <= TICK
        self.delays_s.append(self.now - self._arrival_of(self._n_read))

    def is_set(self):
        return self.now > self._arrivals[-1] - 1

    def run(self, monkeypatch):
        monkeypatch.setattr(pacing, "time", self)
        pacing.copy_ticks(self, TICK, self, until=self)
        return np.array(self.delays_s)

    def _arrival_of(self, n_frames):
        return self._arrivals[self._arrivals.searchsorted(n_frames / RATE)]


@pytest.mark.parametrize(("buffer", "period"), [(16_384, 1024), (8192, 2048), (TICK, TICK // 2), (24_000, 6000)])
@pytest.mark.parametrize("by_periods", [False, True])
def test_a_buffer_shorter_than_a_tick_is_emptied_in_time(monkeypatch, buffer, period, by_periods):
    step_s = period / RATE if by_periods else 0.001
    simulation = Simulation(np.full(round(30 / step_s), step_s), buffer=buffer, period=period)
    assert len(delays_s := simulation.run(monkeypatch)) >= 60 and delays_s.max() < 0.0041


@pytest.mark.parametrize("step_s", [0.001, 0.0213, 0.05, 0.24])
def test_each_tick_is_read_soon_and_with_few_looks(monkeypatch, step_s):
    simulation = Simulation(np.full(round(60 / step_s), step_s))
    assert simulation.run(monkeypatch).max() < 0.0041
    assert simulation.looks < 4 * len(simulation.delays_s)


def test_a_late_wake_up_does_not_stay_late(monkeypatch):
    delays_s = Simulation(np.full(600, 0.05), oversleep_at=10).run(monkeypatch)
    assert 1 <= (delays_s > 0.0041).sum() <= 4


def test_it_follows_a_server_whose_steps_shrink(monkeypatch):
    delays_s = Simulation(np.array([0.1] * 100 + [0.002] * 5000)).run(monkeypatch)
    assert delays_s[-12:].max() < 0.0041
