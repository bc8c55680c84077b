"""Learn the scene priors: python -m earmark.training.scene_priors DATA"""

from pathlib import Path

import click

from ...models.events.encoding.manifest import BUILTIN
from ...models.scenes.priors import SHIPPED
from ..sources import yamnet_file
from .material import read_material
from .recipe import N_HOUSES, learn_rules, learn_views

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command(help="Learn the scene priors from DATA's ambience/train, esc50, open and yamnet folders.")
@click.argument("data", type=_FOLDER)
@click.option("--builtin", type=_FOLDER, default=BUILTIN, help="The encoder's weights. Default: those that ship.")
@click.option("--houses", type=click.IntRange(1), default=N_HOUSES, show_default=True, help="Of eight scenes each.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default=SHIPPED, help="Default: in place.")
def main(data: Path, builtin: Path, houses: int, out: Path) -> None:
    yamnet, material = yamnet_file(data), read_material(data)
    learn_rules(material, -(-houses // 3), learn_views(material, houses), builtin, yamnet).save(out)


if __name__ == "__main__":
    main()
