"""Finding the sound within a recording, and parting it from the room."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...kernels.contrast import FLOOR_HOPS, NoiseFloor, hop_means
from ...kernels.filtering import istft, stft
from ...kernels.spectrum import WINDOW, power_spectrum
from ...kernels.timing import FRAME, HOP_FRAMES, RATE
from .hearing import N_BANDS, band_power

LONGEST_PAUSE_S = 1.8  # a longer one parts two sounds
_PAUSE_FRAMES = int(LONGEST_PAUSE_S * RATE / FRAME)
_CLEAR = 0.9  # salience that steady noise does not reach
_FAINT = 0.55  # salience down to which a clear sound's edges are followed
_STEADY_DBFS = -45  # a take in which nothing stands out is all sound if it is this loud, and an empty room if not
_SILENT_DBFS = -85
# A hum leaks further through stft's taper than through the one with which the room was measured.
_SKIRTS = 0.8 / (4 * np.arange(-8, 9) ** 2 - 1) ** 2


@dataclass(frozen=True)
class _Sound:
    first: int  # frames
    stop: int
    strength: float  # the power that it adds to the room at its height
    energy: float
    spectrum: np.ndarray  # (N_BANDS,), of unit length


def _smoothed(values: np.ndarray, width: int) -> np.ndarray:
    """The mean of `width` rows around each; `width` is odd."""
    padded = np.pad(values, ((width // 2, width // 2), (0, 0)), "edge")
    return sum((padded[k : k + len(values)] for k in range(1, width)), padded[: len(values)]) / np.float32(width)


def _salience(bands: np.ndarray, room: np.ndarray) -> np.ndarray:
    """(n_frames,): how far a frame stands above the room, as a wide burst or as a narrow tone, on a log scale."""
    heights = np.log((1 + bands / room) / 2)
    bursts = heights.reshape(len(bands), -1, N_BANDS // 4).mean(2).max(1)
    tones = _smoothed(heights, 5)[:, 2:].max(1) - 0.5
    return np.maximum(1.3 * bursts, tones)


def _sounds(bands: np.ndarray, room: np.ndarray) -> list[_Sound]:
    salience, added = _salience(bands, room), (bands - 2 * room).clip(0)
    edges = np.flatnonzero(np.diff(salience > _FAINT, prepend=False, append=False)).reshape(-1, 2)
    bursts = [(first, stop) for first, stop in edges.tolist() if salience[first:stop].max() > _CLEAR]
    groups: list[list[tuple[int, int]]] = []
    for first, stop in bursts:
        if not groups or first - groups[-1][-1][1] > _PAUSE_FRAMES:
            groups.append([])
        groups[-1].append((first, stop))
    return [_trimmed(group, added) for group in groups]


def _trimmed(bursts: list[tuple[int, int]], added: np.ndarray) -> _Sound:
    """Without the ends that are far fainter than the sound, such as a breath or a creak of the room beside it."""
    energies = [added[first:stop].sum() for first, stop in bursts]
    least = max(energies) / 40
    frames = np.concatenate([np.arange(*burst) for burst, e in zip(bursts, energies, strict=True) if e >= least])
    power = added[frames].sum(1)
    loud = frames[power >= power.max() / 300]
    spectrum = np.sqrt(added[frames].sum(0)) + 1e-12
    spectrum /= np.linalg.norm(spectrum)
    return _Sound(int(loud[0]), int(loud[-1]) + 1, float(power.max()), float(power.sum()), spectrum)


def _in_samples(sounds: list[_Sound], n_samples: int) -> list[tuple[int, int]]:
    return [(max(0, (sound.first - 2) * FRAME), min(n_samples, (sound.stop + 3) * FRAME)) for sound in sounds]


def find_sounds(samples: np.ndarray) -> list[tuple[int, int]]:
    """The (start, stop) samples of every distinct sound in audio whose background may change."""
    bands = band_power(power_spectrum(samples))
    levels = hop_means(bands)
    if not len(levels):
        return []
    # A floor from each side: one alone would hear a lasting change of the background as a sound.
    unknown = np.full(N_BANDS, np.inf, np.float32)
    before, after = NoiseFloor(unknown).push(levels), NoiseFloor(unknown).push(levels[::-1].copy())[::-1]
    hops = np.arange(len(levels))[:, None]
    both = (hops >= FLOOR_HOPS) & (hops < len(levels) - FLOOR_HOPS)
    floors = np.where(both, np.maximum(before, after), np.minimum(before, after))
    bands = bands[: len(levels) * HOP_FRAMES]
    return _in_samples(_sounds(bands, 1.7 * np.repeat(floors, HOP_FRAMES, 0)), len(samples))


def _room(power: np.ndarray) -> np.ndarray:
    """(BINS,): the mean power of the take's background, from its quietest fifth."""
    smooth = _smoothed(power, 5)
    room = 1.7 * np.quantile(smooth[:: 1 + len(power) // 1000], 0.2, 0)
    # With no pause, the sound's own partials are in that figure. They are the peaks in it that come and go.
    broad = np.median(sliding_window_view(np.pad(room, 15, "reflect"), 31), 1)
    comes_and_goes = smooth.mean(0) > 1.6 * room
    return np.where(comes_and_goes, np.minimum(room, 2 * broad), room) + power.max() * 1e-8 + 1e-12


def _taught(samples: np.ndarray) -> tuple[list[tuple[int, int]], np.ndarray | None]:
    """The parts to learn, and the background to take out of them, if it can be told from the sound."""
    power = power_spectrum(samples)[1:]  # the first frame is half padding
    if not len(power):
        return [], None
    loudest_dbfs = 10 * np.log10(power[:, 2:].sum(1).max() / (WINDOW**2 * 3 / 16) + 1e-20)
    if loudest_dbfs < _SILENT_DBFS:
        return [], None
    room = _room(power)
    sounds = _sounds(band_power(np.vstack([room, power]).astype(np.float32)), band_power(room[None].astype(np.float32)))
    if not sounds:
        return [(0, len(samples))] if loudest_dbfs > _STEADY_DBFS else [], None
    # Energy, not height: the click of the recorder's button is loud but brief.
    main = max(sounds, key=lambda sound: sound.energy)
    alike = [s for s in sounds if s.strength > main.strength / 30 and s.spectrum @ main.spectrum > 0.6]
    return _in_samples(alike, len(samples)), room


def find_taught(samples: np.ndarray) -> list[tuple[int, int]]:
    """The (start, stop) samples of a take that are learnt: its main sound, and the others like it."""
    return _taught(samples)[0]


def isolate(samples: np.ndarray) -> list[np.ndarray]:
    """Each part that is learnt, with the take's background filtered out."""
    spans, room = _taught(samples)
    if room is None:
        return [samples[start:stop] - samples[start:stop].mean() for start, stop in spans]
    # Filtered with the audio around it, since the cut ends of a hum would be left behind as clicks.
    padded = np.pad(samples - samples.mean(), WINDOW)
    return [_without(room, padded[start : stop + 2 * WINDOW])[WINDOW:-WINDOW] for start, stop in spans]


def _without(room: np.ndarray, samples: np.ndarray) -> np.ndarray:
    spectra = stft(samples, WINDOW)
    room = np.maximum(room, np.convolve(room, _SKIRTS, "same"))
    above = (spectra.real**2 + spectra.imag**2) * (WINDOW * 3 / 4) / room  # the factor joins the two tapers' scales
    # Judged with its neighbours, or lone peaks of the noise would be left behind as faint tones.
    around = _smoothed(_smoothed(above, 3).T, 3).T
    gains = (1 - 2.2 / (around + 1e-9)).clip(0) * np.sqrt(above / (above + 1))
    return istft(spectra * gains.astype(np.float32), len(samples))
