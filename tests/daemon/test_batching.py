"""A live input's audio is held back while nothing happens."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import household
import numpy as np
import pytest

from earmark.daemon.batching import MOST_HELD, Batcher
from earmark.daemon.listener import Listener
from earmark.daemon.sources.source import Block
from earmark.evaluation.demo_sounds import doorbell, quiet_room
from earmark.kernels.timing import RATE, TICK
from earmark.models.decisions import EventEnd, EventStart

SETTLED = 40 * TICK

COMPILED_LATER = """
import gc, sys, numpy as np
from pathlib import Path
from numba.core.dispatcher import Dispatcher
from earmark.daemon.batching import Batcher
from earmark.daemon.enrolment_thread import _warm_up
from earmark.audio.decoding import read_recording
from earmark.models.model_set import ModelSet
from earmark.models.pipeline import Pipeline
from earmark.store.config.settings import load_config
from earmark.store.enrolment.engine import enrol

def loaded():
    kernels = [one for one in gc.get_objects() if isinstance(one, Dispatcher)]
    return {(one.__name__, str(types)) for one in kernels for types in one.signatures}

config = load_config(Path(sys.argv[1]))
model_set = enrol(config, config.state_dir).complete()
_warm_up(model_set, ModelSet())
before, pipeline, batcher = loaded(), Pipeline(model_set), Batcher()
blocks = np.array_split(read_recording(Path(sys.argv[2])), 40)
assert [one for block in blocks for one in (batcher.hold(block), pipeline.push(block))[1]]
print(sorted(loaded() - before))
"""


class Room:
    """A listener, with what it has announced and where in the input it then was."""

    def __init__(self, is_live):
        self.position, self.announced = 0, []
        outputs = Mock(announce=lambda _, decision, origin: self.announced.append((decision, self.position)))
        self.listener = Listener(None, outputs, lambda: None)
        self.listener.retrain(household.model_set())
        self._source = SimpleNamespace(is_live=is_live, name="the test", stall_s=np.inf)

    def hear(self, samples):
        for tick in samples[: len(samples) // TICK * TICK].reshape(-1, TICK):
            self.position += TICK
            self.listener.hear(Block(tick), self._source)
        return self


def room_with_doorbell(at):
    rng = np.random.default_rng(0)
    audio, ring = quiet_room(rng, 35), doorbell(rng)
    audio[at : at + len(ring)] += ring
    return audio


def test_a_quiet_room_is_heard_every_fourth_tick_and_a_beep_under_rumble_at_once():
    rng, batcher = np.random.default_rng(0), Batcher()
    audio = np.convolve(rng.normal(0, 0.002, 80 * TICK), np.ones(40), "same").astype(np.float32)
    audio[70 * TICK :][:2000] += audio.std() * np.sin(np.arange(2000) * 1.2, dtype=np.float32)
    heard = [k for k, tick in enumerate(audio.reshape(-1, TICK)) if batcher.hold(tick) and batcher.take()]
    assert set(np.diff([k for k in heard if 30 < k < 70])) == {4}
    assert {70, 71} < set(heard)


@pytest.mark.parametrize("at", range(SETTLED, SETTLED + MOST_HELD, TICK + 1000))
def test_it_changes_no_decision_and_delays_no_clear_event(at):
    held, prompt = (Room(is_live).hear(room_with_doorbell(at)).announced for is_live in (True, False))
    assert [replace(one, decided_sample=0) for one, _ in held] == [replace(one, decided_sample=0) for one, _ in prompt]
    assert all(one.decided_sample == position for one, position in held)
    events = [[pair for pair in own if isinstance(pair[0], EventStart | EventEnd)] for own in (held, prompt)]
    assert len(events[0]) == 2 and events[0] == events[1]


@pytest.mark.parametrize("n_ticks", range(40, 44))
def test_what_is_held_is_heard_before_a_loss_or_a_reload(n_ticks):
    for interrupt in (Listener.lose, lambda listener, _: listener.retrain(household.model_set())):
        room = Room(is_live=True).hear(quiet_room(np.random.default_rng(0), n_ticks * TICK / RATE + 0.1))
        interrupt(room.listener, "It is unplugged.")
        assert room.listener.pipeline.position == room.listener.audio.position == room.position


def test_the_warm_up_loads_every_kernel_that_listening_needs(tmp_path):
    home = household.make(tmp_path)
    command = [sys.executable, "-c", COMPILED_LATER, home.config, home.stream]
    assert subprocess.check_output(command, text=True).strip() == "[]"
