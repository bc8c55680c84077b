"""What simulated takes are made of: sounds to teach, and the common sounds of a house that get in their way."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from ...audio.decoding import read_recording
from ...audio.level import at_level, frame_power
from ...kernels.filtering import from_db
from ...kernels.timing import FRAME, RATE
from ...models.events.learning.rooms import reverberate, room_tone
from ..sources import esc50_rows, index_rows
from ..synthesis import MAKERS, struck, synthesise, tones

T = TypeVar("T")
Family = list[np.ndarray]  # takes of one thing

_LONGEST = 6 * RATE
_LOOP = 8 * RATE
N_MADE = 300  # of each kind of synthesised noise
_HELD_OUT = 8  # one source in this many
_TONAL_MAKERS = (tones.beeper, tones.ringer, tones.whistle, tones.horn, struck.chime)
_STEADY_CLASSES = ("chainsaw", "engine", "helicopter", "rain", "toilet_flush", "train", "vacuum_cleaner", "wind")


@dataclass(frozen=True)
class Material:
    recorded: list[Family]
    synthesised: list[Family]
    tonal: list[Family]  # beeps, rings and chimes
    steady: list[np.ndarray]  # machines and long tones
    words: list[np.ndarray]
    talk: list[np.ndarray]
    music: list[np.ndarray]
    ambiences: list[np.ndarray]
    room_tones: list[np.ndarray]
    hums: list[np.ndarray]
    drums: list[np.ndarray]
    clicks: list[np.ndarray]
    handling: list[np.ndarray]


def pick(options: Sequence[T], rng: np.random.Generator) -> T:
    return options[int(rng.integers(len(options)))]


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def add(track: np.ndarray, sound: np.ndarray, start: int) -> None:
    """In place. Whatever falls outside the track is dropped."""
    sound, start = sound[max(0, -start) :], max(0, start)
    track[start : start + len(sound)] += sound[: max(0, len(track) - start)]


def _trimmed(samples: np.ndarray) -> np.ndarray:
    power = frame_power(samples)
    audible = np.flatnonzero(power >= power.max() * 1e-3)
    return at_level(samples[audible[0] * FRAME : (audible[-1] + 1) * FRAME][:_LONGEST], 0)


def _is_clean(samples: np.ndarray) -> bool:
    """Whether its own background is too faint to be learnt as part of the sound."""
    return bool(len(samples) < 2 * RATE or np.quantile(frame_power(samples), 0.2) < 0.01)


def _band_noise(n: int, low_hz: float, high_hz: float, rng: np.random.Generator) -> np.ndarray:
    """Of unit power, and seamless when looped."""
    hz, order = np.fft.rfftfreq(n, 1 / RATE) + 1, log_uniform(0.7, 4, rng)
    response = ((1 + (low_hz / hz) ** (2 * order)) * (1 + (hz / high_hz) ** (2 * order))) ** -0.5
    noise = np.fft.irfft(response * rng.standard_normal(2 * len(hz)).view(complex), n)
    return (noise / noise.std()).astype(np.float32)


def _harmonics(hz: float, count: int, rng: np.random.Generator) -> np.ndarray:
    order = np.arange(1, min(count, int(RATE / 2.1 / hz)) + 1)
    gains = order ** -rng.uniform(0.5, 3) * from_db(rng.normal(0, rng.uniform(0, 8), len(order)))
    spectrum = np.zeros(_LOOP // 2 + 1, complex)
    spectrum[order * round(hz * _LOOP / RATE)] = gains * np.exp(2j * np.pi * rng.random(len(order)))
    return at_level(np.fft.irfft(spectrum).astype(np.float32), 0)


def _hum(rng: np.random.Generator) -> np.ndarray:
    """Mains, a compressor or a small loudspeaker."""
    mains = _harmonics(pick([50, 60, 100, 120, rng.uniform(30, 180)], rng), int(log_uniform(2, 80, rng)), rng)
    rumble = _band_noise(_LOOP, rng.uniform(20, 100), log_uniform(100, 1200, rng), rng)
    return at_level(mains + rumble * from_db(rng.uniform(-25, 10)), 0)


def _steady(rng: np.random.Generator) -> np.ndarray:
    """An alarm's tone, a motor or a jet."""
    low_hz = log_uniform(100, 3000, rng)
    noise = _band_noise(_LOOP, low_hz, low_hz * log_uniform(2, 16, rng), rng)
    tone = _harmonics(log_uniform(120, 4500, rng), int(log_uniform(1, 40, rng)), rng)
    return pick([tone, noise, at_level(noise + tone * from_db(rng.uniform(-12, 12)), 0)], rng)


def _thump(low_hz: float, high_hz: float, seconds: float, rng: np.random.Generator) -> np.ndarray:
    n = int(seconds * RATE)
    return _band_noise(RATE, low_hz, high_hz, rng)[:n] * from_db(np.linspace(0, -rng.uniform(25, 60), n))


def _drum(rng: np.random.Generator) -> np.ndarray:
    """A washer or dryer: a roar, with thumps at a more or less steady beat."""
    track = _band_noise(2 * _LOOP, rng.uniform(30, 150), log_uniform(200, 2500, rng), rng)
    track *= from_db(rng.uniform(-22, 0))
    low_hz, period_s = rng.uniform(40, 200), log_uniform(0.2, 1.6, rng)
    shape = (low_hz, low_hz * log_uniform(3, 25, rng), rng.uniform(0.08, 0.5))
    thumps, jitter, spread_db = [_thump(*shape, rng) for _ in range(3)], rng.uniform(0, 0.2), rng.uniform(0.5, 5)
    for beat in range(int(len(track) / RATE / period_s)):
        thump = pick(thumps, rng) * from_db(6 + rng.normal(0, spread_db))
        add(track, thump, int((beat + rng.normal(0, jitter)) * period_s * RATE))
    return at_level(track, 0)


def _click(rng: np.random.Generator) -> np.ndarray:
    """A button, a key or a tap on a screen: pressed, and perhaps released."""
    track, low_hz = np.zeros(RATE // 4, np.float32), log_uniform(60, 2500, rng)
    click = _thump(low_hz, low_hz * log_uniform(3, 60, rng), log_uniform(0.004, 0.07, rng), rng)
    add(track, click, 0)
    add(track, click * pick([0, rng.uniform(0.2, 1)], rng), int(rng.uniform(0.04, 0.17) * RATE))
    return at_level(track, 0)


def _handling(rng: np.random.Generator) -> np.ndarray:
    """Fingers on a phone: an uneven rumble with some rustle."""
    rumble = _band_noise(RATE, 30, log_uniform(80, 500, rng), rng)
    noise = (rumble + _band_noise(RATE, 500, 5000, rng) * from_db(rng.uniform(-35, -10)))[: rng.integers(3000, RATE)]
    knots_db = np.pad(rng.normal(0, 7, rng.integers(2, 14)), 1, constant_values=-30)
    places = np.linspace(0, len(knots_db) - 1, len(noise))
    return at_level(noise * from_db(np.interp(places, np.arange(len(knots_db)), knots_db)), 0)


def _sources(data: Path) -> dict[str, dict[str, list[Path]]]:
    """For each kind of recording, the files of each family."""
    kinds: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for row in index_rows(data / "open"):
        kind = "words" if row["file"].startswith("phrases/") else row["type"]
        kinds[kind][row["family"]].append(data / "open" / row["file"])
    for row in esc50_rows(data / "esc50"):
        kind = "steady" if row["class"] in _STEADY_CLASSES else "field recording"
        kinds[kind][row["source"]].append(data / "esc50" / row["file"])
    for path in sorted((data / "ambience/train").glob("*.ogg")):
        kinds["ambience"][path.stem].append(path)
    return kinds


def load_material(data: Path, *, held_out: bool, n_made: int = N_MADE) -> Material:
    """The two halves share no recording, family or synthesised sound."""
    rng, kinds = np.random.default_rng(int(held_out)), _sources(data)

    def families(kind: str, prepare: Callable[[np.ndarray], np.ndarray]) -> list[Family]:
        chosen = [
            files for name, files in kinds[kind].items() if (zlib.crc32(name.encode()) % _HELD_OUT == 0) == held_out
        ]
        return [[prepare(read_recording(file)) for file in files] for files in chosen]

    def clips(kind: str, prepare: Callable[[np.ndarray], np.ndarray]) -> list[np.ndarray]:
        return [clip for family in families(kind, prepare) for clip in family]

    def in_a_room(samples: np.ndarray) -> np.ndarray:
        return at_level(reverberate(samples[: 4 * _LOOP], rng), 0)

    def made(maker: Callable[[np.random.Generator], np.ndarray]) -> list[np.ndarray]:
        return [maker(rng) for _ in range(n_made)]

    numbers = range(held_out * 10**6, held_out * 10**6 + 6 * n_made)
    synthesised = {number: [_trimmed(synthesise(number, take)) for take in range(2)] for number in numbers}
    return Material(
        recorded=families("sound", _trimmed)
        + [[clip] for clip in clips("field recording", _trimmed) if _is_clean(clip)],
        synthesised=list(synthesised.values()),
        tonal=[family for number, family in synthesised.items() if MAKERS[number % len(MAKERS)] in _TONAL_MAKERS],
        steady=clips("steady", _trimmed) + made(_steady),
        words=clips("words", lambda samples: in_a_room(_trimmed(samples))),
        talk=clips("speech", in_a_room),
        music=clips("music", in_a_room),
        ambiences=clips("ambience", lambda samples: at_level(samples[: 8 * _LOOP], 0)),
        room_tones=made(
            lambda rng: pick([room_tone(_LOOP, rng), _band_noise(_LOOP, 30, log_uniform(200, 9000, rng), rng)], rng)
        ),
        hums=made(_hum),
        drums=made(_drum),
        clicks=made(_click),
        handling=made(_handling),
    )
