import click
import msgspec

from ..models.events.audioset import HOUSEHOLD, LABELS, resolve_label
from .options import json_option


@click.command()
@json_option
@click.argument("words", metavar="[WORD]", nargs=-1)
def command(as_json: bool, words: tuple[str, ...]) -> None:
    """List the labels that an event can have in place of takes, or those that hold WORD."""
    word = " ".join(words).casefold()
    household = [label for label in HOUSEHOLD if word in label.casefold()]
    others = sorted((label for label in LABELS if word in label.casefold() and label not in HOUSEHOLD), key=str.lower)
    if not household and not others:
        others = [resolve_label(" ".join(words))]  # raises, with suggestions
    if as_json:
        rows = [
            {"label": one, "household": one in HOUSEHOLD, "found": HOUSEHOLD.get(one)} for one in household + others
        ]
        click.echo(msgspec.json.encode(rows))
        return
    if household:
        click.echo("Household sounds, with the share of test recordings that each label finds:")
    for label in household:
        found = HOUSEHOLD[label]
        click.echo(f"  {label:<36}{'not measured' if found is None else f'{found:.0%}'}")
    if others:
        click.echo("\n" * bool(household) + "Other labels, none of them measured:")
        click.echo("\n".join(f"  {label}" for label in others))
    example = msgspec.json.encode([*household, *others][0]).decode()
    click.echo(f"\nUse one in the config, after `earmark download`:\n\nevents:\n  my sound:\n    label: {example}")
