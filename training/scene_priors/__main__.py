"""Learn the scene priors: python -m earmark.training.scene_priors AMBIENCE_FOLDER ESC50_FOLDER OPEN_FOLDER"""

from pathlib import Path

import click

from ...models.scenes.priors import SHIPPED
from .material import read_material
from .recipe import N_HOUSES, learn_priors, simulate

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command(help="Learn the scene priors from long backgrounds, ESC-50's free training clips and open sounds.")
@click.argument("ambience_folder", type=_FOLDER)
@click.argument("esc50_folder", type=_FOLDER)
@click.argument("open_folder", type=_FOLDER, required=False)
@click.option("--houses", type=click.IntRange(1), default=N_HOUSES, show_default=True, help="Of eight scenes each.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default=SHIPPED, help="Default: in place.")
def main(ambience_folder: Path, esc50_folder: Path, open_folder: Path | None, houses: int, out: Path) -> None:
    learn_priors(*simulate(read_material(ambience_folder, esc50_folder, open_folder), houses)).save(out)


if __name__ == "__main__":
    main()
