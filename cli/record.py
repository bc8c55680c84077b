"""`earmark record`: teach from the microphone, or from what the daemon has just heard."""

import select
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
from rich.console import Console
from rich.live import Live

from ..audio.decoding import MAX_EXAMPLE_S
from ..clients.teaching.advice import warning_about, warnings_without_daemon
from ..clients.teaching.capture import hear, recent_takes, record_take, warm_up
from ..clients.teaching.managing import keep_take
from ..clients.teaching.takes import Take, TakeKind
from ..errors import EarmarkError, RecordingError
from ..store.config.settings import Config, find_config, load_config
from ..store.sounds.folders import check_writable, find_list
from . import terminal
from .options import config_option

_PROMPTS = {
    "event": "make the sound now",
    "scene": "let the scene go on as usual",
    "background": "carry on as usual, but make none of the taught sounds",
}


@click.command()
@config_option
@click.argument("kind", type=click.Choice(list(_PROMPTS)))
@click.argument("name", nargs=-1)
@click.option("--takes", "n_takes", type=click.IntRange(1, 100), help="How many. Default: 3 of an event, else 1.")
@click.option(
    "--seconds",
    type=click.FloatRange(1, MAX_EXAMPLE_S),
    help="Of each take. Default: until an event's sound is over; 20 of a scene; 60 of the background.",
)
@click.option("--last", is_flag=True, help="Teach from the past few minutes, which the running daemon remembers.")
@click.option("--pick", metavar="N[,N]", help="With --last: take these without asking. 1 is the newest.")
@click.option("--input", "input_name", metavar="NAME", help="Which of the config's `inputs:` to record from.")
def command(
    config_path: Path | None,
    kind: TakeKind,
    name: tuple[str, ...],
    n_takes: int | None,
    seconds: float | None,
    last: bool,
    pick: str | None,
    input_name: str | None,
) -> None:
    """Teach an event, a scene or the background.

    \b
      earmark record event doorbell
      earmark record event washer --last
      earmark record scene cooking
      earmark record background
    """
    if bool(name) == (kind == "background"):
        raise click.UsageError("The background has no name." if name else f"Name it: earmark record {kind} NAME")
    if pick and not last:
        raise click.UsageError("--pick chooses among the sounds of --last. Add --last.")
    if last and n_takes:
        raise click.UsageError("--last takes the sounds that you pick. Leave out --takes.")
    config = load_config(find_config(config_path))
    listed, input_name = find_list(config, kind, " ".join(name)), config.pick_input(input_name)
    check_writable(config)
    console = terminal.plain_console()
    if listed.name in config.class_names:
        console.print(f"Adding to {listed.name}, which is taught already.")
    session = _Session(console, config, kind, listed.name, input_name, seconds)
    takes = session.from_memory(pick) if last else session.from_input(n_takes or (3 if kind == "event" else 1))
    n_saved = n_known = 0
    try:
        for take in takes:
            file, is_new = keep_take(config.path, listed.name, take)
            console.print(f"Saved {file}\n" if is_new else f"It is saved already, as {file}\n")
            n_saved, n_known = n_saved + is_new, n_known + (not is_new)
    finally:  # also after Ctrl-C: what was kept so far counts
        if n_saved:
            console.print(f"Taught {listed.name} from {n_saved} new take{'s' * (n_saved > 1)}.")
            terminal.apply_and_report(console, config.path, listed.name)
            for warning in warnings_without_daemon(config, listed.name):
                console.print(warning, style="yellow")
    if not n_saved + n_known:
        raise EarmarkError("Nothing was saved.")


@dataclass(frozen=True)
class _Session:
    console: Console
    config: Config
    kind: TakeKind
    name: str
    input_name: str | None
    seconds: float | None

    def from_input(self, n_takes: int) -> Iterator[Take]:
        n_kept, where = 0, f" on {self.input_name}" if self.input_name else ""
        while n_kept < n_takes:
            take = self._record(f"Take {n_kept + 1} of {n_takes}{where}: {_PROMPTS[self.kind]}.")
            if self._is_wanted(take):
                n_kept += 1
                yield take
            elif not sys.stdin.isatty():
                raise RecordingError(take.problem)
            elif not click.confirm("Try again?", default=True):
                return

    def from_memory(self, pick: str | None) -> Iterator[Take]:
        takes = recent_takes(self.config, self.kind, self.seconds, self.input_name)
        numbers = _Numbers(len(takes))
        if not pick and (self.kind == "event" or (len(takes) > 1 and sys.stdin.isatty())):
            _list_sounds(self.console, takes)
            chosen = click.prompt("Which is it? Several: 1,3", "1", value_proc=numbers)
        else:
            chosen = numbers(pick or "1")
        for take in (takes[number - 1] for number in chosen):
            if self._is_wanted(take, ask=not pick):
                yield take

    def _record(self, prompt: str) -> Take:
        is_first_block = True

        def show_and_ask(samples: np.ndarray) -> bool:
            nonlocal is_first_block
            if is_first_block:  # not sooner, or a sound made on cue would be lost while the microphone opens
                self.console.print(prompt + " Enter stops." * sys.stdin.isatty(), style="bold")
                is_first_block = False
            display.update(terminal.meter(samples), refresh=True)
            return sys.stdin.isatty() and bool(select.select([sys.stdin], [], [], 0)[0] and sys.stdin.readline())

        with Live("Opening the microphone…", console=self.console, transient=True, auto_refresh=False) as display:
            display.refresh()
            warm_up()
            blocks = hear(self.config, self.input_name)
            return record_take(self.config, self.kind, blocks, show_and_ask, self.seconds, self.input_name)

    def _is_wanted(self, take: Take, ask: bool = True) -> bool:
        terminal.show_take(self.console, take)
        if take.problem:
            return False
        with self.console.status("Comparing…"):
            warning = warning_about(self.config, self.name, take)
        if warning:
            self.console.print(warning, style="yellow")
        is_sure = not (take.is_doubtful or warning)
        return click.confirm("Keep it?", default=is_sure) if ask and sys.stdin.isatty() else True


def _list_sounds(console: Console, takes: list[Take]) -> None:
    for number, take in reversed(list(enumerate(takes, 1))):
        remark = f"{take.problem.partition('.')[0]}." if take.problem else take.note
        line = f"{number:3}  {terminal.ago(take.ago_s or 0):>9}  {terminal.outline(take.pcm, 12)}"
        console.print(f"{line}  {take.description}  {remark}".rstrip())


class _Numbers:
    def __init__(self, highest: int) -> None:
        self._each = click.IntRange(1, highest)

    def __call__(self, text: str) -> list[int]:
        return list(dict.fromkeys(self._each(word) for word in text.replace(",", " ").split()))
