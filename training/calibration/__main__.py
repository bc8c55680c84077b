"""Rebuilds the calibrators: python -m earmark.training.calibration DATA RUN FOLDER"""

import json
import pickle
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import click
import torch
from rich.progress import track

from ...models.events.encoding.views import CALIBRATORS, Views
from ..builtin.banks import BANK_CLIPS
from ..sources import recorded_clips, yamnet_file
from .households import Household, simulate, with_domain_shift
from .recipe import calibrate
from .sounds import Sounds
from .trials import teach, without_its_sounds

T = TypeVar("T")


def _kept(path: Path, make: Callable[[], T]) -> T:
    if not path.exists():
        path.with_suffix(".partial").write_bytes(pickle.dumps(make()))
        path.with_suffix(".partial").replace(path)
    return pickle.loads(path.read_bytes())


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("run", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--households", type=click.IntRange(min=2), default=44, show_default=True)
@click.option("--distractors", type=click.IntRange(min=1), default=150, show_default=True, help="In each household.")
@click.option("--steps", type=click.IntRange(min=40), default=450, show_default=True)
def main(data: Path, run: Path, folder: Path, households: int, distractors: int, steps: int) -> None:
    """Calibrate the encoder and banks in FOLDER, which were made in RUN. Repeat to resume."""
    torch.set_flush_denormal(True)  # they slow a CPU many times over
    (folder / CALIBRATORS).unlink(missing_ok=True)
    views, bank_clips = Views(["builtin"], yamnet_file(data), folder), json.loads((run / BANK_CLIPS).read_bytes())
    sounds, kept = cache(lambda: Sounds(recorded_clips(data, run))), run / f"households-{views.fingerprint[:8]}"
    kept.mkdir(exist_ok=True)

    def simulated(seed: int) -> Household:
        return simulate(sounds(), views, seed, distractors)

    taught = []
    for seed in track(range(households), "Simulating"):
        house = _kept(kept / f"{seed}.pickle", partial(simulated, seed))
        house = with_domain_shift(house, views, seed)
        own_views = without_its_sounds(views, house, bank_clips)
        taught.append((house, teach(house, own_views, seed)))
    calibrate(taught, views, steps).save(folder / CALIBRATORS)


if __name__ == "__main__":
    main()
