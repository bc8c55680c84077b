"""Playing sounds one after another in made-up rooms, and describing what a listener would hear of them."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ...kernels.filtering import from_db
from ...kernels.timing import HOP, TICK
from .encoders import Encoders
from .rooms import at_unit_level, reverberate, room_tone

_GAP_HOPS = 6  # the built-in encoder's window
_ROOM_DBFS = -62
_BEDS = 24


@cache
def _made_up_bed(number: int) -> np.ndarray:
    return room_tone(16 * HOP, np.random.default_rng(number))


def replay(
    sounds: Sequence[np.ndarray],
    above_db: Sequence[float] | np.ndarray,
    encoders: Encoders,
    rng: np.random.Generator,
    bed: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Play the sounds in one room's noise, each this far above it.

    Returns the features of each hop that hears one; which sound that is; and how much of it the hop has just heard,
    as a share of the most that any hop has.
    """
    played = [
        np.pad(
            at_unit_level(reverberate(sound, rng)) * from_db(level),
            ((_GAP_HOPS - 1) * HOP + int(rng.integers(TICK)), 0),
        )
        for sound, level in zip(sounds, above_db, strict=True)
    ]
    played = [np.pad(sound, (0, -len(sound) % HOP)) for sound in played]
    foreground = np.concatenate([*played, np.zeros(3 * HOP, np.float32)])
    noise = np.resize(_made_up_bed(int(rng.integers(_BEDS))) if bed is None else bed, len(foreground))
    hops, rows = encoders.describe((foreground + noise) * from_db(_ROOM_DBFS))
    firsts = np.cumsum([0, *map(len, played[:-1])]) // HOP + _GAP_HOPS - 1
    which = np.searchsorted(firsts, hops, "right") - 1
    energy = np.square(foreground).reshape(-1, HOP).sum(1)
    recent = np.convolve(energy, np.ones(_GAP_HOPS - 1))[hops]
    most = np.full(len(sounds), 1e-12)
    heard = which >= 0
    np.maximum.at(most, which[heard], recent[heard])
    return rows[heard], which[heard], (recent / most[which])[heard].astype(np.float32)
