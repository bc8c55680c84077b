from pathlib import Path

import click
import msgspec

from ..evaluation.grading import Grade, grade_classes
from ..store.config import find_config, load_config
from ..store.enrolment import Enrolment
from .options import config_option, json_option
from .progress import printable, progress_bar

_COLOURS = {"good": "green", "fair": "yellow", "weak": "red"}


@click.command()
@config_option
@json_option
def command(config_path: Path | None, as_json: bool) -> None:
    """Validate the config and every recording, and grade each class by leaving out one take at a time."""
    config = load_config(find_config(config_path))
    with progress_bar("Learning") as progress:
        enrolment = Enrolment(config, config.state_dir)
        enrolment.learn(progress, study_all=True)
    model_set = enrolment.model_set().complete()
    with progress_bar("Grading") as progress:
        grades = grade_classes(enrolment, model_set, progress)
    if as_json:
        click.echo(msgspec.json.encode(grades))
        return
    click.echo(f"{config.path} is valid.")
    if not grades:
        click.echo("It lists no events or scenes yet. Teach one with `earmark record event doorbell`.")
    for grade in grades:
        _show(grade)
    if config.events and not config.background:
        click.echo("\nNo background is listed. `earmark record background` makes false alarms rarer.")


def _show(grade: Grade) -> None:
    click.echo(f"\n{grade.name} ({grade.kind}): {click.style(grade.grade, fg=_COLOURS.get(grade.grade), bold=True)}")
    if grade.found is not None:
        takes = ", ".join(f"{Path(path).name} {share:.0%}" for path, share in grade.takes.items())
        _line("found", f"{grade.found:.0%}  ({takes})")
    if grade.confused_with:
        _line("confused with", ", ".join(f"{other} {share:.0%}" for other, share in grade.confused_with.items()))
    if grade.odd_take:
        _line("odd take", grade.odd_take)
    _line("next", grade.advice)


def _line(heading: str, text: str) -> None:
    click.echo(f"  {heading:<14} {printable(text)}")
