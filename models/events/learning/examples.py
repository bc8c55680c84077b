"""What enrolment keeps of one recording. It depends on nothing else, so it is cached by content."""

from dataclasses import dataclass, replace

import numpy as np

from ....audio.level import frame_power
from ....errors import RecordingError
from ....kernels.bands import N_BANDS, band_power
from ....kernels.spectrum import power_spectrum
from ....kernels.timing import FRAME, RATE, TICK
from ..encoding.views import Views, in_pieces
from .augmentation import play
from .rooms import at_speed
from .takes import isolate

_PLAYED_S = 50  # a long sound is played fewer times
_LONGEST_S = 15  # of one sound; what follows teaches little that is new
_CAMERA_BANDS = 48  # those that 8 kHz audio holds
# Speed, and decibels above the noise, in rooms of three plays. A buzzer drifts by a per cent or two, and another take
# of an everyday sound differs far more. The pitch view learns only from the plays within _DRIFT.
_ROOMS = (
    ((1, 22), (0.985, 12), (1.09, 6)),
    ((1.015, 18), (0.92, 25), (1, 4)),
    ((1.007, 10), (0.993, 20), (1.045, 16)),  # through a camera
    ((0.957, 9), (1.14, 19), (1, 28)),
    ((0.88, 14), (0.993, 1), (1.007, 7)),
)
_CAMERA_ROOM, _DRIFT = 2, 0.02


@dataclass(frozen=True)
class ExampleFeatures:
    rows: np.ndarray  # (n_windows, n_features), float16
    plays: np.ndarray  # (n_windows,): the play that each is from
    shares: np.ndarray  # (n_windows,): how much of the sound each holds
    in_tune: np.ndarray  # (n_windows,): whether it was played at its own pitch
    duration_s: np.ndarray  # ()
    pause_s: np.ndarray  # (): the longest within the sound
    bands: np.ndarray  # (N_BANDS,): where its power lies, at most 1

    def only(self, windows: np.ndarray) -> "ExampleFeatures":
        kept = {name: getattr(self, name)[windows] for name in ("rows", "plays", "shares", "in_tune")}
        return replace(self, **kept)

    def peaks(self, scores: np.ndarray) -> np.ndarray:
        """Scores for each window -> the highest in each play."""
        return np.maximum.reduceat(scores, np.flatnonzero(np.diff(self.plays, prepend=-1)))


def _longest_pause_s(sound: np.ndarray) -> float:
    power = frame_power(sound)
    return float(np.diff(np.flatnonzero(power >= power.max() / 30)).max(initial=0)) * FRAME / RATE


def augmented(sounds: list[np.ndarray], views: Views, most_rooms: int = len(_ROOMS)) -> ExampleFeatures:
    """The features of clean sounds, played under the conditions of a house."""
    rng = np.random.default_rng(len(sounds[0]))
    sounds = [sound[: _LONGEST_S * RATE] for sound in sounds]
    duration_s = np.mean([len(sound) for sound in sounds]) / RATE
    rooms = _ROOMS[: int(np.clip(_PLAYED_S / 3 / duration_s, min(3, most_rooms), most_rooms))]
    bands = band_power(power_spectrum(np.pad(np.concatenate(sounds[:20]), (0, FRAME)))).sum(0) + 1e-20
    chosen = rng.permutation(3 * len(rooms)).reshape(-1, 3) * len(sounds) // (3 * len(rooms))
    parts = []
    for k, (room, numbers) in enumerate(zip(rooms, chosen, strict=True)):
        speeds, levels = np.transpose(room)
        played = [at_speed(sounds[number], speed) for number, speed in zip(numbers, speeds, strict=True)]
        plays = play(played, levels, rng, camera=k == _CAMERA_ROOM and 4 * bands[:_CAMERA_BANDS].sum() > bands.sum())
        ticks, rows = views.describe(plays.samples, plays.shares > 0)
        which = plays.which[ticks]
        parts.append((rows.astype(np.float16), 3 * k + which, plays.shares[ticks], abs(speeds[which] - 1) < _DRIFT))
    rows, numbers, shares, in_tune = map(np.concatenate, zip(*parts, strict=True))
    pause_s = np.array(max(map(_longest_pause_s, sounds)))
    return ExampleFeatures(rows, numbers, shares, in_tune, np.array(duration_s), pause_s, bands / bands.max())


def take_features(samples: np.ndarray, views: Views, part: tuple[int, int] | None = None) -> ExampleFeatures:
    """An example: its sound is found, or cut where the user chose, and augmented."""
    sounds = isolate(samples, part)
    features = augmented(sounds, views) if sounds else None
    if features is None or not len(features.rows):
        raise RecordingError("it is silent, or no sound stands out in it. Record it again, nearer to the microphone.")
    return features


def background_features(samples: np.ndarray, views: Views) -> ExampleFeatures:
    """Audio that must not fire, as it is: whatever stands out, and now and then the steady noise between."""
    wanted = np.concatenate([features.awake for _, features in in_pieces(samples)])
    wanted[:: 4 * RATE // TICK] = True
    _, rows = views.describe(samples, wanted)
    ones, nothing = np.ones(len(rows), np.float32), np.array(0.0)
    plays = np.zeros(len(rows), np.int64)
    return ExampleFeatures(rows.astype(np.float16), plays, ones, ones > 0, nothing, nothing, np.zeros(N_BANDS))


def counter_example_features(samples: np.ndarray, views: Views) -> ExampleFeatures:
    """All of it as it is, since a lesser sound in it may be the one that fired; and its main sound, augmented."""
    heard, sounds = background_features(samples, views), isolate(samples)
    if not sounds:
        return heard
    played = augmented(sounds, views, most_rooms=3)
    played = replace(played.only(played.in_tune), plays=played.plays[played.in_tune] + 1)
    names = "rows", "plays", "shares", "in_tune"
    return replace(played, **{name: np.concatenate([getattr(heard, name), getattr(played, name)]) for name in names})
