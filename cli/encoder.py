import importlib.util
from pathlib import Path

import click

from ..errors import ConfigError
from .progress import progress_bar


@click.command()
@click.argument("model", type=click.Path(exists=True, path_type=Path))
@click.argument("folder", type=click.Path(path_type=Path))
@click.option(
    "--audio",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="Ordinary sounds that must never fire: a file, or a folder with its subfolders. May be repeated.",
)
@click.option(
    "--synthesised",
    type=click.IntRange(50, 5000),
    default=1000,
    show_default=True,
    help="How many synthesised sounds join them in the negative bank.",
)
def command(model: Path, folder: Path, audio: tuple[Path, ...], synthesised: int) -> None:
    """Make FOLDER, which `encoders:` can list, from MODEL: YAMNet's .tflite file, or a folder of `earmark train`."""
    if model.is_dir() and not importlib.util.find_spec("torch"):
        raise ConfigError('Reading a trained model needs PyTorch. In the earmark folder, run: pip install ".[train]"')

    from ..training.encoder_folder import make_encoder_folder

    with progress_bar("Making the bank") as progress:
        make_encoder_folder(model, folder, audio, synthesised, progress)
    click.echo(f"Made {folder}. List it under `encoders:` in the config, beside `builtin` or in its place.")
