import shlex

import click
import msgspec

from ..models.events.audioset import HOUSEHOLD
from ..models.events.offers import search, suggested
from .options import json_option
from .text import printable

_HEADINGS = {
    "ready": "Ready to use:",
    "needs takes": "Needs takes of your own sound, since the label alone did poorly or had too few tests:",
    "not measured": "Not measured:",
}


@click.command()
@json_option
@click.option("--all", "show_all", is_flag=True, help="Also list those that were not measured.")
@click.argument("words", nargs=-1)
def command(as_json: bool, show_all: bool, words: tuple[str, ...]) -> None:
    """List the labels that an event can have in place of takes, or search them in your own WORDS."""
    text = " ".join(words).strip()
    offers = search(text) if text or show_all or as_json else suggested()
    if as_json:
        rows = [
            msgspec.to_builtins(one) | {"household": one.label in HOUSEHOLD, "found": one.figures and one.figures.found}
            for one in offers
        ]
        click.echo(msgspec.json.encode(rows))
        return
    for state, heading in _HEADINGS.items():
        lines = [
            f"  {one.label:<33}{one.summary if one.figures else ''}".rstrip() for one in offers if one.state == state
        ]
        if lines:
            click.echo("\n".join([heading, *lines, ""]))
    best = next((one for one in offers if one.state == "ready"), offers[0] if offers else None)
    if best is None:
        click.echo(printable(f"No label is for {text!r}."))
    if not text or best is None or best.state != "ready":
        name = shlex.quote(best.name if best and text else text) if text else "NAME"
        click.echo(printable(f"Record your own sound:  earmark record event {name}"))
    if best:
        click.echo(f"Use a label:            earmark sounds label {shlex.join([best.name, best.label])}")
    if not text:
        click.echo("Add the starter set:    earmark sounds starter")
        click.echo("Search all the labels:  earmark labels running water")
