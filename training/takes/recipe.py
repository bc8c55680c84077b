"""Learning the take mask from simulated takes."""

import os
from pathlib import Path

from rich.progress import track

from ..acoustics import Acoustics
from .material import N_MADE, load_material
from .simulation import Simulator

_EPOCHS = 4


def learn_mask(data: Path, acoustics: Acoustics, n_takes: int, path: Path) -> None:
    # Each length of take needs kernels of its own, and making them again would take a third of the time.
    os.environ["ONEDNN_PRIMITIVE_CACHE_CAPACITY"] = os.environ["LRU_CACHE_CAPACITY"] = "16384"
    from .learning import Example, fit
    from .network import export

    simulator = Simulator(load_material(data, held_out=False, n_made=min(N_MADE, n_takes)), acoustics)
    export(fit([Example.of(simulator.take()) for _ in track(range(n_takes), "Takes")], _EPOCHS), path)
