"""Asking questions in a terminal, one at a time."""

from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import click
from rich.console import Console

from ..clients.teaching.answers import Answer, Asker, conflict_of, guessed_name, save_answer, wording
from ..clients.teaching.playback import play_pcm
from ..errors import EarmarkError
from ..models.events.asking.question import Moment, Question
from ..store.config.settings import Config, load_config
from ..store.sounds.folders import check_writable
from . import terminal
from .text import printable

_CHECK_KEYS: dict[str, Answer] = {"y": "yes", "yes": "yes", "n": "no", "no": "no"}
_NEW_KEYS: dict[str, Answer] = {"i": "ignore", "ignore": "ignore"}
_MOMENTS_SHOWN = 4


def interview(config: Config, asker: Asker, is_live: bool) -> None:
    """The daemon learns once, at the end, so that no answer has to wait for the one before."""
    check_writable(config)
    console, names = terminal.plain_console(), dict[str, None]()
    with suppress(click.Abort):
        while questions := asker.questions():
            console.print(f"\n{len(questions)} left", style="dim")
            if (name := _ask(console, config.path, asker, questions[0], is_live)) is not None:
                names[name] = None
    if names:
        terminal.apply_and_report(console, config.path, *names)


def _ask(console: Console, config_path: Path, asker: Asker, question: Question, is_live: bool) -> str | None:
    """The class that was taught, which is empty for the background; None if the question was skipped."""
    pcm, guess = asker.question_audio(question.clips[0]), guessed_name(question)
    console.print(terminal.spectrogram(pcm, [], console.width))
    places = ", ".join(_place(moment, is_live) for moment in question.moments[-_MOMENTS_SHOWN:])
    if question.name:
        keys, choices = _CHECK_KEYS, "y yes, n no, or what it was"
        console.print(f"{places}: {'detected' if question.was_detected else 'not detected'}, {question.confidence:.0%}")
    else:
        keys, choices = _NEW_KEYS, f"Its name{f', y for {guess!r}' * bool(guess)}, or i to ignore it"
        console.print(f"The latest: {places}")
    console.print(wording(question), style="bold")
    while True:
        typed = click.prompt(f"{choices}; p play, s skip, q quit").strip()
        key = typed.casefold()
        answer = "skip" if key in ("s", "skip") else keys.get(key, "named")
        name = guess if guess and key in ("y", "yes") else typed
        try:
            if key in ("q", "quit"):
                raise click.Abort
            if key in ("p", "play"):
                play_pcm(pcm)
            elif answer == "named" and (len(name) < 2 or name.casefold() in (*_CHECK_KEYS, *_NEW_KEYS)):
                console.print("That is not one of the answers.")
            elif terminal.confirm_conflict(
                console, conflict_of(load_config(config_path), asker, question, answer, name)
            ):
                text, name = save_answer(config_path, asker, question, answer, name)
                console.print(text)
                return None if answer == "skip" else name
        except EarmarkError as error:
            console.print(str(error), style="red")


def _place(moment: Moment, is_live: bool) -> str:
    if is_live:
        return f"{datetime.fromtimestamp(moment.time):%a %H:%M:%S}{f' on {moment.source}' * bool(moment.source)}"
    return printable(f"{Path(moment.source or '').name} at {timedelta(seconds=int(moment.start_s))}")
