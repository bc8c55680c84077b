"""Retrains the built-in encoder and its banks: python -m earmark.training.builtin DATA RUN FOLDER"""

from pathlib import Path

import click
import torch

from ...models.events.encoding.views import Views
from ...models.events.encoding.yamnet import Yamnet
from ..sources import recorded_clips, write_credits, yamnet_file
from .banks import write_banks, write_yamnet_whitening
from .corpus import Corpus, render_corpus
from .export import export
from .learning import learn

_BANK_SYNTHESISED = 600


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("run", type=click.Path(file_okay=False, path_type=Path))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--steps", type=click.IntRange(min=1), default=39_000, show_default=True)
@click.option("--families", type=click.IntRange(min=32), default=7200, show_default=True, help="Synthesised ones.")
def main(data: Path, run: Path, folder: Path, steps: int, families: int) -> None:
    """Train on DATA, keeping the corpus and checkpoints in RUN, and write the encoder to FOLDER. Repeat to resume."""
    torch.set_flush_denormal(True)  # they slow a CPU many times over
    teacher, clips = Yamnet(yamnet_file(data)), recorded_clips(data, run)
    if not Corpus.is_saved(run):
        render_corpus(clips, teacher, families).save(run)
    corpus = Corpus.load(run)
    export(learn(corpus, run / "checkpoint.pt", steps), corpus, folder, n_batches=min(120, 4 + steps))
    write_yamnet_whitening(clips, teacher, folder, min(families, _BANK_SYNTHESISED))
    write_banks(clips, Views(["builtin"], yamnet_file(data), folder), run, min(families, _BANK_SYNTHESISED))
    write_credits(data, folder / "CREDITS.csv")


if __name__ == "__main__":
    main()
