"""Retrains the built-in encoder: python -m earmark.training.builtin DATA RUN FOLDER"""

from itertools import chain
from pathlib import Path

import click
import numpy as np
import torch

from ...models.events.rooms import at_speed, at_unit_level
from ..bank import synthesised_sounds, write_bank
from .corpus import Corpus, render_corpus
from .export import export
from .learning import learn
from .sources import ambiences, recorded_clips, write_credits

_BANK_SYNTHESISED = 1200


def write_builtin_bank(data: Path, run: Path, folder: Path, n_synthesised: int) -> None:
    rng, clips = np.random.default_rng(0), [clip.samples for clip in recorded_clips(data, run)]
    # At speeds that training never used, a clip is as strange to the encoder as the sounds of a real house are.
    strange = (at_speed(clip, rng.choice([0.8, 1.22, 1.22, 1.9])) for clip in clips)
    beds = [at_unit_level(bed) for bed in ambiences(data).values()]
    write_bank(folder, chain(clips, strange, synthesised_sounds(n_synthesised)), beds)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("run", type=click.Path(file_okay=False, path_type=Path))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--steps",
    type=click.IntRange(min=1),
    multiple=True,
    default=(11_000, 20_000),
    show_default=True,
    help="Where each fall of the learning rate ends.",
)
@click.option("--families", type=click.IntRange(min=32), default=16_000, show_default=True, help="Synthesised ones.")
def main(data: Path, run: Path, folder: Path, steps: tuple[int, ...], families: int) -> None:
    """Train on DATA, keeping the corpus and checkpoints in RUN, and write the encoder to FOLDER. Repeat to resume."""
    torch.set_flush_denormal(True)  # they slow a CPU many times over
    run.mkdir(parents=True, exist_ok=True)
    if not Corpus.is_saved(run):
        render_corpus(data, run, families).save(run)
    corpus = Corpus.load(run)
    for total in sorted(steps):
        pupil = learn(corpus, run / "checkpoint.pt", total)
    export(pupil, corpus, folder, n_batches=min(120, 4 + total))
    write_builtin_bank(data, run, folder, min(families, _BANK_SYNTHESISED))
    write_credits(data, folder / "CREDITS.csv")


if __name__ == "__main__":
    main()
