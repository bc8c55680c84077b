"""A stricter gate than the front end's, which is open most of the time in a room whose noise swings."""

import numpy as np

_N_GROUPS = 8  # of bands
_N_TICKS, _RANK = 24, 9  # the room is this rank among the recent ticks, so that it is not one of their sounds
_RISE = 10**0.8  # 8 dB


class ChangeGate:
    """Compares each tick's peak and mean level in every group of bands with the room's."""

    def __init__(self) -> None:
        self._recent, self._count = np.zeros((2 * _N_GROUPS, _N_TICKS), np.float32), 0
        self.run = 0  # the ticks in a row that have risen

    def rest(self) -> None:
        self._count += 1
        self._recent[:, self._count % _N_TICKS] = 0
        self.run = 0

    def push(self, bands: np.ndarray) -> bool:
        """(n_frames, N_BANDS) of one tick -> whether it or the one before has risen, as a window covers both."""
        groups = bands.reshape(len(bands), _N_GROUPS, -1).sum(2)
        levels, before = np.concatenate([groups.max(0), groups.sum(0)]), self.run
        self.run = (before + 1) * bool((levels > _RISE * np.sort(self._recent)[:, _RANK]).any())
        self._count += 1
        self._recent[:, self._count % _N_TICKS] = levels
        return bool(self.run or before)
