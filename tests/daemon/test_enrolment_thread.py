"""The enroller with a real child process, which is killed or frozen."""

import os
import queue
import shutil
import signal
from types import SimpleNamespace

import household
import numpy as np
import pytest

from earmark.daemon import enroller, enrolment_thread
from earmark.daemon.enrolment_thread import EnrolmentThread, no_bar
from earmark.evaluation.demo_sounds import doorbell, microwave, take
from earmark.models.trial import try_out
from earmark.store.config.settings import load_config
from earmark.store.sounds.recordings import write_wav

ALL = {"doorbell", "microwave", "rain", "fan"}


class Running:
    def __init__(self, config):
        self.config, self._answers, self._updates = config, queue.Queue(), queue.Queue()
        mailbox = SimpleNamespace(post=lambda call: call())
        self._thread = EnrolmentThread(mailbox, no_bar, lambda _, model_set: self._updates.put(model_set))

    def start(self):
        self._thread.start(load_config(self.config), self._answers.put)
        return self

    def answer(self):
        return self._answers.get(timeout=120)[1]

    def update(self):
        return self._updates.get(timeout=120)


@pytest.fixture
def running(tmp_path, monkeypatch):
    monkeypatch.setattr(enrolment_thread, "POLL_S", 0.05)
    return Running(household.make(tmp_path).config)


def signal_first_child(monkeypatch, number):
    start, children = enroller._start, []

    def started():
        children.append(start())
        if len(children) == 1:
            os.kill(children[0].pid, number)
        return children[-1]

    monkeypatch.setattr(enroller, "_start", started)
    return children


def add_takes(folder):
    for sound in (doorbell, microwave):
        write_wav(folder / f"sounds/{sound.__name__}/4.wav", take(sound, np.random.default_rng(4)))


def test_a_killed_child_costs_one_class_its_update_until_the_retry(running, tmp_path, monkeypatch):
    monkeypatch.setattr(enrolment_thread, "FIRST_RETRY_S", 0.1)
    before = running.start().answer()
    signal_first_child(monkeypatch, signal.SIGKILL)
    add_takes(tmp_path)
    after = running.start().answer()
    assert after.stale == ("doorbell",) and "killed by signal 9" in after.problems[0]
    assert {name for name in ALL if after.versions[name] != before.versions[name]} == {"microwave"}
    assert after.views is before.views and after.scenes["rain"] is before.scenes["rain"]
    retried = running.update()
    assert retried.problems == () and retried.versions["doorbell"] != before.versions["doorbell"]


def test_a_hang_at_the_start_keeps_no_class_from_listening_and_is_ended(running, tmp_path, monkeypatch):
    monkeypatch.setattr(enrolment_thread, "INTERIM_S", 0)
    monkeypatch.setattr(enrolment_thread, "FIRST_RETRY_S", 1e6)
    children = signal_first_child(monkeypatch, signal.SIGSTOP)
    write_wav(tmp_path / "sounds/doorbell/4.wav", take(doorbell, np.random.default_rng(4)))
    assert running.start().update().versions.keys() == ALL
    monkeypatch.setattr(enroller, "STALL_S", 0.5)
    result = running.answer()
    assert (result.stale, "hung" in result.problems[0], children[0].poll()) == (("doorbell",), True, -9)


def test_it_tries_again_by_itself_when_the_files_are_back(running, tmp_path):
    (tmp_path / "sounds").rename(tmp_path / "away")
    assert set(running.start().answer().stale) == ALL
    (tmp_path / "away").rename(tmp_path / "sounds")
    back = running.update()
    assert (back.problems, back.stale, back.versions.keys()) == ((), (), ALL)


def test_delivered_models_no_longer_need_yamnets_file(tmp_path, monkeypatch, yamnet):
    monkeypatch.setenv("EARMARK_YAMNET", shutil.copy(yamnet, str(tmp_path / "yamnet.tflite")))
    home = household.make(tmp_path, warm=False, scenes={})
    model_set = Running(home.config).start().answer()
    (tmp_path / "yamnet.tflite").unlink()
    assert model_set.yamnet and try_out(model_set, [home.samples])["doorbell"].starts == 1
