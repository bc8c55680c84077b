from pathlib import Path

import click
import msgspec

from ..errors import RecordingError
from ..evaluation.grades import Grade
from ..evaluation.grading import grade_classes
from ..store.config.settings import find_config, load_config
from ..store.enrolment.cache import Cache
from ..store.enrolment.engine import Enrolment
from ..store.sounds.class_edits import find_class
from .options import config_option, json_option
from .progress import progress_bar
from .text import printable

_COLOURS = {"good": "green", "weak": "yellow"}


@click.command()
@config_option
@json_option
@click.argument("names", metavar="[NAME]...", nargs=-1)
def command(config_path: Path | None, as_json: bool, names: tuple[str, ...]) -> None:
    """Validate the config and every recording, and grade each class, or those named, on takes that are left out."""
    config = load_config(find_config(config_path))
    wanted = [find_class(config, name).name for name in names]
    enrolment = Enrolment(config, Cache(config.state_dir))
    with progress_bar("Learning") as progress:
        model_set = enrolment.run(progress)
    with progress_bar("Grading") as progress:
        grades = grade_classes(enrolment, wanted, progress)
    if as_json:
        click.echo(msgspec.json.encode(grades))
    else:
        if not model_set.problems:
            click.echo(f"{config.path} is valid.")
        if not config.class_names:
            click.echo("It lists no events or scenes yet. Teach one with `earmark record event doorbell`.")
        for grade in grades:
            _show(grade)
        if config.events and not config.background:
            click.echo("\nNo background is listed. `earmark record background` makes false alarms rarer.")
        if model_set.events and model_set.yamnet_note and config.encoders is None:
            click.echo(f"\n{model_set.yamnet_note}")
    if model_set.problems:
        raise RecordingError("\n".join(model_set.problems))


def _show(grade: Grade) -> None:
    click.echo(f"\n{grade.name} ({grade.kind}): {click.style(grade.grade, fg=_COLOURS.get(grade.grade), bold=True)}")
    if grade.found is not None:
        takes = ", ".join(f"{Path(path).name} {share:.0%}" for path, share in grade.takes.items() if share is not None)
        _line("found", f"{grade.found:.0%}  ({takes})")
    if grade.kind == "event":
        rate = "not known" if grade.false_alarms_per_hour is None else f"about {grade.false_alarms_per_hour:g} an hour"
        counted = f"  ({grade.false_alarms} in {grade.tested_s / 60:.1f} min of your recordings)" * bool(grade.tested_s)
        _line("false alarms", rate + counted)
    if grade.confused_with:
        _line("confused with", ", ".join(f"{other} {share:.0%}" for other, share in grade.confused_with.items()))
    if grade.odd_take:
        _line("odd take", grade.odd_take)
    for warning in grade.warnings:
        _line("warning", warning)
    _line("next", grade.advice)


def _line(heading: str, text: str) -> None:
    click.echo(f"  {heading:<14} {printable(text)}")
