"""The heads and thresholds of the labels. They are fitted after YAMNet's whitening, which they read."""

from pathlib import Path

import numpy as np

from ...models.events.encoding.views import Views
from ...models.events.listening.label_heads import LABEL_HEADS
from ..acoustics import Acoustics, measured_rooms
from ..sources import recorded_clips, yamnet_file
from .fit import Plays, fit_labels
from .plays import Player, sounds


def build_labels(data: Path, run: Path, weights: Path, n_plays: int) -> None:
    clips, views = recorded_clips(data, run), Views(["builtin"], yamnet_file(data), weights)
    rng = np.random.default_rng(0)
    player = Player(clips, Acoustics(measured_rooms(data), rng), views)
    plays = Plays([player.play(clip) for clip in sounds(clips, views, rng, n_plays)])
    np.savez_compressed(weights / LABEL_HEADS, **fit_labels(plays)._asdict())
