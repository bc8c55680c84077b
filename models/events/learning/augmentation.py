"""Playing sounds in made-up rooms, so that what is learnt does not depend on the real one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ....audio.level import at_level
from ....kernels.filtering import convolve, from_db
from ....kernels.timing import HOP, TICK, TICK_HOPS
from .rooms import buzz, room_response, room_tone, through_camera

_WINDOW_HOPS = 6  # the built-in encoder's
HEARD_SHARE = 0.12  # a window that holds less of the sound than this is no example of it
_ROOM_DBFS = -52
_HUM_DB, _TUNE_DB = 18, 8  # above the room's noise
_BEDS, _ROOMS = 24, 64


@dataclass(frozen=True, slots=True)
class Plays:
    samples: np.ndarray
    which: np.ndarray  # (n_ticks,): the sound that each tick hears
    shares: np.ndarray  # (n_ticks,): how much of it, against the tick that hears most; 0 if too little


@cache
def _bed(number: int) -> np.ndarray:
    return room_tone(16 * HOP, np.random.default_rng(number))


@cache
def hum_bed(number: int) -> np.ndarray:
    """A motor on the mains, which may be louder than a sound and yet not hide it."""
    rng = np.random.default_rng(number)
    return _bed(number) + from_db(_HUM_DB) * buzz(16 * HOP, rng.uniform(48, 62), rng)


@cache
def tune_bed(number: int) -> np.ndarray:
    """Notes in the range of a voice, which stand in for talk and music."""
    rng, envelope = np.random.default_rng(number), np.sqrt(np.hanning(HOP))
    notes = [buzz(HOP, rng.uniform(100, 300), rng) * envelope * from_db(rng.normal(_TUNE_DB, 4)) for _ in range(16)]
    return _bed(number) + np.concatenate(notes, dtype=np.float32)


# A take's first rooms have these. With more, a head learns the interference.
INTERFERENCE, N_VARIANTS = (tune_bed, hum_bed), 8


@cache
def _room(number: int) -> np.ndarray:
    # A take has a room of its own already, so half of these add little to it.
    return room_response(np.random.default_rng(number), 1 + 3 * number / _ROOMS, wettest_db=-12 if number % 2 else 3)


def heard_energy(sound: np.ndarray) -> np.ndarray:
    """Whole ticks of a sound -> how much of it each tick's window holds."""
    energy = np.einsum("ij,ij->i", *[sound.reshape(-1, HOP)] * 2)
    return np.convolve(energy, np.ones(_WINDOW_HOPS - 1))[1 : len(energy) : TICK_HOPS]


def play(
    sounds: Sequence[np.ndarray],
    above_db: Sequence[float] | np.ndarray,
    rng: np.random.Generator,
    bed: np.ndarray | None = None,
    camera: bool = False,
) -> Plays:
    """The sounds in turn, each in another room and this far above one bed of noise."""
    played = [
        np.pad(at_level(convolve(sound, _room(int(rng.integers(_ROOMS)))), level), (int(rng.integers(TICK)), 0))
        for sound, level in zip(sounds, above_db, strict=True)
    ]
    played = [np.pad(sound, (2 * TICK, TICK + -len(sound) % TICK)) for sound in played]
    foreground = np.concatenate(played)
    noise = np.resize(_bed(int(rng.integers(_BEDS))) if bed is None else bed, len(foreground))
    samples = (foreground + noise) * from_db(_ROOM_DBFS)
    which = np.repeat(np.arange(len(played)), [len(sound) // TICK for sound in played])
    recent = heard_energy(foreground)
    shares = recent / (np.maximum.reduceat(recent, np.flatnonzero(np.diff(which, prepend=-1)))[which] + 1e-12)
    shares[shares < HEARD_SHARE] = 0
    return Plays(through_camera(samples) if camera else samples, which, shares.astype(np.float32))
