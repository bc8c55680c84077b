"""The speed benchmarks' households, drawn from two folders of audio: short sounds, and long recordings of places."""

import argparse
import functools
import socket
import wave
from pathlib import Path

import numpy as np
import soxr
import yaml

from earmark.audio.decoding import AUDIO_SUFFIXES, read_recording
from earmark.audio.wav import to_pcm16
from earmark.kernels.timing import RATE
from earmark.store.sounds.recordings import write_wav
from helpers.soundscape import at_level

VISIT_S = 60  # to each place


def parser(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sounds", type=Path, required=True, help="400 or more short clips, such as ESC-50")
    parser.add_argument("--places", type=Path, required=True, help="8 or more recordings of surroundings")
    parser.add_argument("--seed", type=int, default=0)
    return parser


class Workload:
    """Class k is clip k. In a stream, one sound in three is taught, and the others are clips that never are."""

    def __init__(self, options, folder):
        self.folder = Path(folder)
        self.rng = np.random.default_rng(options.seed)
        self.starts = []  # of the last stream's taught sounds: the sample, and the class
        self._sounds, self._places = (self._shuffled(path) for path in (options.sounds, options.places))

    def config(self, name, events, scenes=0, takes=5, **more):
        """Writes the config and its recordings. Each has its own cache and endpoint. `more` are further keys."""
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            endpoint = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
        settings = {
            "state_dir": f"state-{name}",
            "publish": {"endpoint": endpoint},
            "events": {f"event {k}": {"examples": [self._take(k, n) for n in range(takes)]} for k in range(events)},
            "scenes": {
                f"scene {k}": {"examples": self._save(f"place-{k}", self._bed(k, 10, -45))} for k in range(scenes)
            },
            "background": [self._save(f"room-{k}", self._bed(k, 15, -50)) for k in range(8)] if events > 1 else [],
        }
        path = self.folder / f"{name}.yaml"
        path.write_text(yaml.safe_dump(settings | more))
        return path

    def add_takes(self, config, count):
        settings = yaml.safe_load(config.read_text())
        takes = settings["events"]["event 0"]["examples"]
        takes += [self._take(0, len(takes) + k) for k in range(count)]
        config.write_text(yaml.safe_dump(settings))

    def add_corrections(self, config, count):
        """To the first class, each with another sound."""
        settings = yaml.safe_load(config.read_text())
        wrong = settings["events"]["event 0"].setdefault("counter_examples", [])
        wrong += [self._take(100 + len(wrong) + k, 0) for k in range(count)]
        config.write_text(yaml.safe_dump(settings))

    def stream(self, seconds, events=14, gap_s=2.5, taught_share=1 / 3, above_db=(10, 25)):
        """Sounds above a place that changes each minute."""
        audio = np.concatenate([self._bed(k % 8, VISIT_S, -48) for k in range(-(-seconds // VISIT_S))])
        at, self.starts = 2 * RATE, []
        while True:
            taught = self.rng.random() < taught_share
            sound = self._clip(k := self.rng.integers(events) if taught else self.rng.integers(100, 400))
            if at + len(sound) > (seconds - 2) * RATE:
                return audio[: seconds * RATE]
            audio[at : at + len(sound)] += at_level(sound, self.rng.uniform(*above_db) - 48)
            self.starts += [(at, f"event {k}")] * taught
            at += len(sound) + round(gap_s * RATE)

    def wav(self, name, audio, repeats=1, stereo_48k=False):
        pcm = to_pcm16(soxr.resample(audio, RATE, 48_000) if stereo_48k else audio)
        data = (np.repeat(pcm, 2) if stereo_48k else pcm).tobytes()
        with wave.open(str(self.folder / f"{name}.wav"), "wb") as file:
            file.setparams((2, 2, 48_000, 0, "NONE", "") if stereo_48k else (1, 2, RATE, 0, "NONE", ""))
            for _ in range(repeats):
                file.writeframes(data)
        return self.folder / f"{name}.wav"

    def _shuffled(self, folder):
        files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in AUDIO_SUFFIXES)
        return [files[k] for k in self.rng.permutation(len(files))]

    def _clip(self, k):
        """Its first 3 s, without the silence at its ends."""
        samples = _read(self._sounds[k])
        loud = np.flatnonzero(np.abs(samples) > 0.03 * np.abs(samples).max())
        return samples[loud[0] : loud[-1] + RATE // 10][: 3 * RATE]

    def _bed(self, place, seconds, dbfs):
        samples = _read(self._places[place])
        return at_level(np.resize(np.roll(samples, self.rng.integers(len(samples))), round(seconds * RATE)), dbfs)

    def _take(self, k, number):
        sound = np.pad(at_level(self._clip(k), self.rng.uniform(-33, -23)), self.rng.integers(RATE // 2, 2 * RATE, 2))
        return self._save(f"event-{k}-{number}", sound + self._bed(number % 8, len(sound) / RATE, -58))

    def _save(self, name, samples):
        path = f"sounds/{name}.wav"
        if not (self.folder / path).exists():
            write_wav(self.folder / path, samples)
        return path


@functools.cache
def _read(path):
    return read_recording(path)
