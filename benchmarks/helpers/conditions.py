"""The same sounds under the conditions of a real house."""

import numpy as np
from scipy.signal import butter, resample_poly, sosfilt

from helpers.soundscape import RATE, House, Span, at_level, count_bursts, read

SOUND_DBFS, ROOM_DBFS = -32, -55
TV_DBFS, FAN_DBFS = SOUND_DBFS - 3, SOUND_DBFS - 6
_LOUDSPEAKER = butter(2, [150, 7000], "band", fs=RATE, output="sos")


def programme(house: House, kind: str, samples: int) -> np.ndarray:
    """Pieces of 5 to 20 s, each at another speed."""
    recordings, pieces = [read(p) for p in sorted((house.data / "tv" / kind).iterdir())], []
    while sum(map(len, pieces)) < samples:
        x = recordings[house.rng.integers(len(recordings))]
        piece = np.roll(x, house.rng.integers(len(x)))[: house.rng.integers(5, 20) * RATE]
        pieces.append(at_level(resample_poly(piece, 20, house.rng.integers(17, 25)), 0))
    return np.concatenate(pieces)[:samples]


def television(house: House, samples: int, dbfs: float) -> np.ndarray:
    """Talk, music, and talk over music, by turns."""
    turns = np.array([(1, 0), (1, 0.3), (0, 1)], "float32")[house.rng.integers(3, size=samples // (15 * RATE) + 1)]
    talk, music = turns.repeat(15 * RATE, 0)[:samples].T
    x = talk * programme(house, "speech", samples) + music * programme(house, "music", samples)
    return at_level(house.reverberate(sosfilt(_LOUDSPEAKER, x))[:samples], dbfs)


def through_camera(x: np.ndarray) -> np.ndarray:
    """8 kHz and 8-bit mu-law, as G.711."""
    x = resample_poly(x, 1, 2)
    code = np.round(127 * np.sign(x) * np.log1p(255 * np.abs(x)) / np.log(256))
    return resample_poly(np.sign(code) * (256 ** (np.abs(code) / 127) - 1) / 255, 2, 1)


def is_too_shrill_for_a_camera(x: np.ndarray) -> bool:
    power = np.abs(np.fft.rfft(x)) ** 2
    return bool(power[: len(power) * 3700 // 8000].sum() < power.sum() / 2)


def render(house: House, sounds: list[tuple[str, np.ndarray]]) -> tuple[dict[str, np.ndarray], list[Span]]:
    """One stream for each condition, all with the same sounds at the same times."""
    parts, spans, now = [], [], 0
    for name, dry in sounds:
        gap = np.zeros(int(house.rng.uniform(12, 14) * RATE), "float32")
        x = at_level(house.reverberate(dry), SOUND_DBFS)
        spans.append(Span(name, (now + len(gap)) / RATE, (now + len(gap) + len(x)) / RATE, count_bursts(dry)))
        parts += [gap, x]
        now += len(gap) + len(x)
    quiet = np.concatenate([*parts, np.zeros(4 * RATE, "float32")])
    quiet += house.bed(len(quiet), ROOM_DBFS, enrolment=False)
    fan, dropouts = quiet.copy(), quiet.copy()
    for span in spans:
        first, last = int((span.start_s - house.rng.uniform(1, 5)) * RATE), int((span.end_s + 1) * RATE)
        fan[first:last] += house.bed(last - first, FAN_DBFS, enrolment=False)
        gap_ends = int((span.start_s - house.rng.uniform(1, 4)) * RATE)
        dropouts[gap_ends - RATE : gap_ends] = 0
    tv = quiet + television(house, len(quiet), TV_DBFS)
    camera = through_camera(quiet)[: len(quiet)]
    return {"quiet": quiet, "tv": tv, "fan": fan, "camera": camera, "dropouts": dropouts}, spans
