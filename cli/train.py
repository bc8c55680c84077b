import importlib.util
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..errors import ConfigError
from ..training.dataset import class_names, read_dataset, split_for_training
from ..training.paper.presets import PRESETS, SYSTEMS
from .text import printable

if TYPE_CHECKING:
    from ..training.paper.loop import RunState

_LINE_EVERY_S = 10.0


@click.command(epilog="\n  ".join(["\b\nSYSTEM is one of:", *SYSTEMS]))
@click.argument("system", type=click.Choice(list(SYSTEMS)), metavar="SYSTEM")
@click.argument("data", type=click.Path(path_type=Path, readable=False))
@click.option(
    "-o",
    "--runs",
    type=click.Path(path_type=Path, file_okay=False),
    default="runs",
    show_default=True,
    help="Each system is saved in a subfolder of this.",
)
@click.option("--preset", type=click.Choice(list(PRESETS)), default="small", show_default=True, help="The sizes.")
@click.option("--steps", type=click.IntRange(min=1), help="Steps for SYSTEM, in place of the preset's.")
@click.option("--learning-rate", type=click.FloatRange(0, 1, min_open=True), help="Its peak rate, likewise.")
@click.option("--validate-on", multiple=True, metavar="CLASS", help="Set this class aside. Default: a fifth of them.")
@click.option("--cpu", is_flag=True, help="Do not use a GPU.")
def command(
    system: str,
    data: Path,
    runs: Path,
    preset: str,
    steps: int | None,
    learning_rate: float | None,
    validate_on: tuple[str, ...],
    cpu: bool,
) -> None:
    """Train SYSTEM, and any that it builds on, from DATA: a folder with a subfolder for each class, or a CSV manifest.

    Repeat the command to resume it.
    """
    if not importlib.util.find_spec("torch"):
        raise ConfigError('Training needs PyTorch. In the earmark folder, run: pip install ".[train]"')
    clips = read_dataset(data)
    split = split_for_training(clips, validate_on)

    from ..training.paper.trainer import Trainer, choose_device

    device = choose_device(allow_gpu=not cpu)
    n_classes = len(class_names(split.train))
    click.echo(f"Training on {len(split.train)} of the {len(clips)} clips, in {n_classes} classes, on the {device}.")
    if split.validation:
        click.echo(f"Set aside for validation: {printable(', '.join(class_names(split.validation)))}.")
    report = Trainer(split, PRESETS[preset], runs, device, StepLog()).train(system, steps, learning_rate).report
    auc = "" if report.validation_auc is None else f", with a 1-shot validation AUC of {report.validation_auc:.1f}%"
    click.echo(f"{runs / system} holds the model of a run of {report.steps} steps{auc}.")


class StepLog:
    """Prints the mean loss now and then. Lines, unlike a bar, also serve a run of days whose output is a file."""

    def __init__(self) -> None:
        self._losses: list[float] = []
        self._printed_at = time.monotonic()

    def __call__(self, system: str, state: "RunState", loss: float) -> None:
        self._losses.append(loss)
        if state.finished or time.monotonic() - self._printed_at >= _LINE_EVERY_S:
            best = "" if state.best_auc is None else f", best validation AUC {state.best_auc:.1f}%"
            mean = sum(self._losses) / len(self._losses)
            print(f"{system}: step {state.step} of {state.steps}, loss {mean:.4f}{best}", file=sys.stderr)
            self._losses, self._printed_at = [], time.monotonic()
