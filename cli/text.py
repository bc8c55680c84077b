"""Users' text on a terminal."""

import click


def printable(text: str) -> str:
    """A file's name may hold terminal codes, or bytes that are not text."""
    return "".join(character if character.isprintable() else "\N{REPLACEMENT CHARACTER}" for character in text)


def warn(text: str) -> None:
    click.echo(f"Warning: {printable(text)}", err=True)
