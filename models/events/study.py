"""What enrolment keeps of one recording. It depends on nothing else, so it is cached by content."""

from dataclasses import dataclass, replace

import numpy as np

from ...errors import RecordingError
from ...kernels.spectrum import power_spectrum
from ...kernels.timing import FRAME, RATE
from .encoders import Encoders
from .finding import isolate
from .hearing import N_BANDS, band_power
from .replay import replay

_REPLAYS = 14
_REPLAYED_S = 60  # a long sound is replayed fewer times
_LONGEST_S = 30  # of one sound; what follows teaches little that is new
_HEARD_SHARE = 0.15  # a window that holds less of the sound than this is no example of it


@dataclass(frozen=True)
class Study:
    features: np.ndarray  # (n_windows, n_features), float16
    replays: np.ndarray  # (n_windows,): the replay that each is from
    shares: np.ndarray  # (n_windows,): how much of the sound each holds
    pause_s: np.ndarray  # (): the longest within the sound
    bands: np.ndarray  # (N_BANDS,): where its power lies, at most 1

    def only(self, windows: np.ndarray) -> "Study":
        return replace(
            self, features=self.features[windows], replays=self.replays[windows], shares=self.shares[windows]
        )

    def peaks(self, scores: np.ndarray) -> np.ndarray:
        """A score for each window -> the highest in each replay."""
        return np.maximum.reduceat(scores, np.flatnonzero(np.diff(self.replays, prepend=-1)))


def _longest_pause_s(sound: np.ndarray) -> float:
    power = np.square(np.pad(sound, (0, -len(sound) % FRAME))).reshape(-1, FRAME).mean(1)
    return float(np.diff(np.flatnonzero(power >= power.max() / 30)).max(initial=0)) * FRAME / RATE


def _replayed(sounds: list[np.ndarray], encoders: Encoders) -> Study:
    rng = np.random.default_rng(len(sounds[0]))
    sounds = [sound[: _LONGEST_S * RATE] for sound in sounds]
    count = int(np.clip(_REPLAYED_S * RATE / np.mean([len(sound) for sound in sounds]), 4, _REPLAYS))
    chosen = [sounds[k * len(sounds) // count] for k in range(count)]
    levels = rng.permutation(np.linspace(3, 28, count))
    rooms = [
        (first, replay(chosen[first : first + 2], levels[first : first + 2], encoders, rng))
        for first in range(0, count, 2)
    ]
    features = np.concatenate([rows for _, (rows, _, _) in rooms])
    replays = np.concatenate([first + which for first, (_, which, _) in rooms])
    shares = np.concatenate([share for _, (_, _, share) in rooms])
    bands = band_power(power_spectrum(np.pad(sounds[0], (0, FRAME)))).mean(0)
    pause_s = np.array(max(map(_longest_pause_s, sounds)))
    return Study(features.astype(np.float16), replays, shares, pause_s, bands / bands.max())


def study_take(samples: np.ndarray, encoders: Encoders) -> Study:
    """An example: its sound is found, parted from the room, and replayed in others."""
    sounds = isolate(samples)
    study = _replayed(sounds, encoders) if sounds else None
    if study is None or not (study.shares >= _HEARD_SHARE).any():
        raise RecordingError("it is silent, or no sound stands out in it. Record it again, nearer to the microphone.")
    return study.only(study.shares >= _HEARD_SHARE)


def study_other(samples: np.ndarray, encoders: Encoders) -> Study:
    """Audio that must not fire, as it is."""
    _, rows = encoders.describe(samples)
    n = len(rows)
    return Study(
        rows.astype(np.float16),
        np.zeros(n, np.int64),
        np.ones(n, np.float32),
        np.array(0.0),
        np.zeros(N_BANDS, np.float32),
    )


def study_counter_example(samples: np.ndarray, encoders: Encoders) -> Study:
    """Its main sound in other rooms, and also all of it as it is: a lesser sound in it may be the one that fired."""
    heard, sounds = study_other(samples, encoders), isolate(samples)
    if not sounds:
        return heard
    replayed = _replayed(sounds, encoders)
    return replace(
        replayed,
        features=np.concatenate([heard.features, replayed.features]),
        replays=np.concatenate([heard.replays, replayed.replays + 1]),
        shares=np.concatenate([heard.shares, replayed.shares]),
    )
