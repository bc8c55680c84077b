"""What enrolment keeps of one recording. It depends on nothing else, so it is cached by content."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....audio.level import frame_power
from ....errors import RecordingError
from ....kernels.bands import N_BANDS, band_power
from ....kernels.filtering import stft
from ....kernels.spectrum import power_spectrum
from ....kernels.timing import FRAME, HOP, HOP_FRAMES, RATE, TICK
from ..encoding.views import Views, in_pieces
from .augmentation import HEARD_SHARE, INTERFERENCE, N_VARIANTS, heard_energy, play
from .rooms import at_speed, room_tone
from .takes import isolate, isolate_in_place

_PLAYED_S = 50  # a long sound is played fewer times
_LONGEST_S = 15  # of one sound; what follows teaches little that is new
_CAMERA_BANDS = 48  # those that 8 kHz audio holds
# Speed, and decibels above the noise, in rooms of three plays. A buzzer drifts by a per cent or two, and another take
# of an everyday sound differs far more. The pitch is learnt only from the plays within _DRIFT.
_ROOMS = (
    ((1, 22), (0.985, 12), (1.09, 6)),
    ((1.015, 18), (0.92, 25), (1, 4)),
    ((1.007, 10), (0.993, 20), (1.045, 16)),  # through a camera
    ((0.957, 9), (1.14, 19), (1, 28)),
    ((0.88, 14), (0.993, 1), (1.007, 7)),
)
_CAMERA_ROOM, _DRIFT = 2, 0.02
_RECORDED_TICKS = 24
_LEAD_IN = 5 * TICK + HOP  # lets the floors settle, and moves the sound against the ticks
_LEAD_IN_DEPTH = 60  # in power, under the sound: the room of a take that has no pause
_N_GROUPS, _STEADY_RANGE = 4, 4  # of bands, and by how much the power in each may pass its median
_FINE_SIZE, _PEAK_BINS, _PEAK_RATIO = 2048, 21, 8
_TONAL_SHARES = 0.3, 0.65  # of the power in narrow peaks: voices and motors lie under the one, beeps over the other


@dataclass(frozen=True)
class ExampleFeatures:
    rows: np.ndarray  # (n_windows, n_features), float16
    plays: np.ndarray  # (n_windows,): the play that each is from; under 0 for the audio as it was recorded
    ticks: np.ndarray  # (n_windows,): each one's place in its play
    shares: np.ndarray  # (n_windows,): how much of the sound each holds
    in_tune: np.ndarray  # (n_windows,): whether it was played at its own pitch
    duration_s: np.ndarray  # ()
    pause_s: np.ndarray  # (): the longest within the sound
    steady_s: np.ndarray  # (): its length if it keeps one level, as a motor does; or else 0
    tonality: np.ndarray  # (): from 0 to 1
    purity: np.ndarray  # (): the share of the power in its parts that is the sound's own
    bands: np.ndarray  # (N_BANDS,): the sound's mean power in its loudest hop

    @property
    def as_recorded(self) -> np.ndarray:
        return self.plays < 0

    def only(self, windows: np.ndarray) -> "ExampleFeatures":
        return replace(self, **{name: getattr(self, name)[windows] for name in _BY_WINDOW})

    def joined(self, other: "ExampleFeatures") -> "ExampleFeatures":
        """With the other's windows after its own."""
        both = {name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _BY_WINDOW}
        return replace(self, **both)

    def peaks(self, scores: np.ndarray) -> np.ndarray:
        """Scores for each window -> the highest in each play."""
        return np.maximum.reduceat(scores, np.flatnonzero(np.diff(self.plays, prepend=self.plays[0] - 1)))


_BY_WINDOW = "rows", "plays", "ticks", "shares", "in_tune"


def _longest_pause_s(sound: np.ndarray) -> float:
    power = frame_power(sound)
    return float(np.diff(np.flatnonzero(power >= power.max() / 30)).max(initial=0)) * FRAME / RATE


def _steady_s(sound: np.ndarray) -> float:
    bands = band_power(power_spectrum(np.pad(sound, (0, HOP - len(sound) % HOP))))
    levels = bands.reshape(-1, HOP_FRAMES, _N_GROUPS, N_BANDS // _N_GROUPS).sum((1, 3))
    return len(sound) / RATE * bool((levels.max(0) < _STEADY_RANGE * np.median(levels, 0)).all())


def _tonality(sound: np.ndarray) -> float:
    """By the share of its long-term spectrum that lies in narrow peaks, above the range of mains hum."""
    power = np.square(np.abs(stft(sound, _FINE_SIZE))).sum(0)[250 * _FINE_SIZE // RATE :]
    around = np.median(sliding_window_view(np.pad(power, _PEAK_BINS // 2, "reflect"), _PEAK_BINS), 1)
    return float(np.interp(power[power > _PEAK_RATIO * around].sum() / (power.sum() + 1e-20), _TONAL_SHARES, (0, 1)))


def _band_levels(sound: np.ndarray) -> np.ndarray:
    """Its mean spectrum, at the level of its loudest hop."""
    bands = band_power(power_spectrum(np.pad(sound, (0, HOP - len(sound) % HOP)))) + np.float32(1e-20)
    return bands.sum(0) / bands.sum() * bands.sum(1).reshape(-1, HOP_FRAMES).mean(1).max()


def augmented(
    sounds: list[np.ndarray],
    views: Views,
    most_rooms: int = len(_ROOMS),
    beds: Sequence[Callable[[int], np.ndarray]] = (),
) -> ExampleFeatures:
    """The features of clean sounds, played under the conditions of a house."""
    rng, duration_s = np.random.default_rng(len(sounds[0])), np.mean([len(sound) for sound in sounds]) / RATE
    sounds = [sound[: _LONGEST_S * RATE] for sound in sounds]
    rooms = _ROOMS[: int(np.clip(_PLAYED_S / 3 / duration_s, min(3, most_rooms), most_rooms))]
    whole = np.concatenate(sounds[:20])[: 2 * _LONGEST_S * RATE]
    bands = _band_levels(whole)
    chosen = rng.permutation(3 * len(rooms)).reshape(-1, 3) * len(sounds) // (3 * len(rooms))
    parts = []
    for k, (room, numbers) in enumerate(zip(rooms, chosen, strict=True)):
        speeds, levels = np.transpose(room)
        played = [at_speed(sounds[number], speed) for number, speed in zip(numbers, speeds, strict=True)]
        bed = beds[k](len(sounds[0]) % N_VARIANTS) if k < len(beds) else None
        plays = play(played, levels, rng, bed, k == _CAMERA_ROOM and 4 * bands[:_CAMERA_BANDS].sum() > bands.sum())
        ticks, rows = views.describe(plays.samples, plays.shares > 0)
        which = plays.which[ticks]
        in_tune = abs(speeds[which] - 1) < _DRIFT
        parts.append((rows.astype(np.float16), 3 * k + which, ticks, plays.shares[ticks], in_tune))
    facts = duration_s, max(map(_longest_pause_s, sounds)), min(map(_steady_s, sounds)), _tonality(whole), 1.0, bands
    return ExampleFeatures(*map(np.concatenate, zip(*parts, strict=True)), *map(np.asarray, facts))


def _as_it_is(samples: np.ndarray, views: Views, shares: np.ndarray, play: int = -1) -> ExampleFeatures:
    """The windows of the ticks whose `shares` are above 0."""
    ticks, rows = views.describe(samples, shares > 0)
    plays, nothing = np.full(len(ticks), play), np.array(0.0)
    windows = rows.astype(np.float16), plays, ticks, shares[ticks].astype(np.float32), plays < 0
    return ExampleFeatures(*windows, nothing, nothing, nothing, nothing, nothing + 1, np.zeros(N_BANDS, np.float32))


def _awake(samples: np.ndarray) -> np.ndarray:
    return np.concatenate([features.awake for _, features in in_pieces(samples)])


def _recorded(samples: np.ndarray, parts: list[tuple[int, np.ndarray]], views: Views, lead_in: int) -> ExampleFeatures:
    """The windows in which a listener would hear the first parts: in the file itself, or after some of its room."""
    stop = min(len(samples), parts[0][0] + 2 * _LONGEST_S * RATE)
    first = max(0, parts[0][0] // TICK - 2 * _RECORDED_TICKS) * TICK  # no floor remembers more
    audio = np.pad(samples[first:stop], (lead_in, 2 * TICK + -(stop - first + lead_in) % TICK))
    clean = np.zeros_like(audio)
    for start, sound in (part for part in parts if part[0] < stop):
        clean[lead_in + start - first :][: min(len(sound), stop - start)] = sound[: stop - start]
    if lead_in:
        pause, loud = np.quantile(frame_power(samples[first:stop]), [0.1, 0.9])
        noise = np.resize(room_tone(8 * TICK, np.random.default_rng(0)), len(audio))
        audio += noise * np.float32(np.sqrt(min(pause, loud / _LEAD_IN_DEPTH) + 1e-10))
    shares, awake = heard_energy(clean), _awake(audio)
    shares *= awake | (not (shares * awake).any())  # a part from the midst of a steady sound never stands out
    shares /= shares.max() + 1e-30
    shares[(shares < HEARD_SHARE) | (np.cumsum(shares >= HEARD_SHARE) > _RECORDED_TICKS)] = 0
    return _as_it_is(audio, views, shares, play=-2 if lead_in else -1)


def take_features(samples: np.ndarray, views: Views, part: tuple[int, int] | None = None) -> ExampleFeatures:
    """An example: its sound is found, or cut where the user chose, and heard both augmented and as it was recorded."""
    if parts := isolate_in_place(samples, part):
        own, whole = np.sum(
            [(sound @ sound, np.var(samples[k : k + len(sound)]) * len(sound)) for k, sound in parts], 0
        )
        features = augmented([sound for _, sound in parts], views, beds=INTERFERENCE)
        features = replace(features, purity=np.array(np.clip(own / (whole + 1e-20), 0.01, 1)))
        for lead_in in (0, _LEAD_IN):
            features = features.joined(_recorded(samples, parts, views, lead_in))
        if features.as_recorded.any() and not features.as_recorded.all():
            return features
    raise RecordingError("it is silent, or no sound stands out in it. Record it again, nearer to the microphone.")


def background_features(samples: np.ndarray, views: Views) -> ExampleFeatures:
    """Audio that must not fire, as it is: whatever stands out, and now and then the steady noise between."""
    wanted = _awake(samples)
    wanted[:: 4 * RATE // TICK] = True
    return _as_it_is(samples, views, wanted)


def counter_example_features(samples: np.ndarray, views: Views) -> ExampleFeatures:
    """Its main sound, augmented; and all of it as it is, since a lesser sound in it may be the one that fired."""
    heard, sounds = background_features(np.pad(samples, (0, TICK)), views), isolate(samples)
    return augmented(sounds, views, most_rooms=3).joined(heard) if sounds else heard
