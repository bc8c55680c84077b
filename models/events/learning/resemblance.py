"""Whether a counter-example is the taught sound itself. It decides a warning, and no detection."""

from collections.abc import Sequence

import numpy as np

from ....kernels.products import unit_rows
from ..encoding.views import Views
from .examples import ExampleFeatures
from .heads import mean_row

_MOST_TAKES = 20
_SAME_SOUND = 0.9  # the cosine that two recordings of one sound reach


class Resemblance:
    """Compares the cosine to the nearest take, in the first stage's features, with that between the takes."""

    def __init__(self, takes: Sequence[ExampleFeatures], views: Views) -> None:
        self._columns = slice(views.first_width)
        self._takes = unit_rows(
            np.array([mean_row(one)[self._columns] for one in takes[:: 1 + len(takes) // _MOST_TAKES]])
        )
        nearest = (self._takes @ self._takes.T - 2 * np.eye(len(self._takes))).max(1)
        self._threshold = min(_SAME_SOUND, np.median(nearest)) if len(takes) > 1 else _SAME_SOUND

    def holds_for(self, counter: ExampleFeatures) -> bool:
        main_sound = counter.only(~counter.as_recorded)
        if not len(main_sound.rows):
            return False
        return bool((self._takes @ unit_rows(mean_row(main_sound)[self._columns])).max() >= self._threshold)
