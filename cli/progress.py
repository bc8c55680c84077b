"""Progress bars on standard error, shown only on a terminal and only once there is work to show."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from ..models.model_set import ModelSet, Progress, no_progress

if TYPE_CHECKING:
    import rich.progress

    from ..store.config import Config


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A total of 0 means that it is not known. Lines printed meanwhile appear above the bar."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    with ExitStack() as stack:

        @cache
        def bar() -> "rich.progress.Progress":
            from rich import progress
            from rich.console import Console

            shown = progress.Progress(
                progress.TextColumn(title),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeRemainingColumn(),
                progress.TextColumn("{task.description}", markup=False),
                console=Console(stderr=True, soft_wrap=True),
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
            )
            shown.add_task("", total=None)
            return stack.enter_context(shown)

        def update(done: int, total: int, label: str) -> None:
            bar().update(bar().task_ids[0], completed=done, total=total or None, description=printable(label))

        yield update


def printable(text: str) -> str:
    """A file's name may hold terminal codes, or bytes that are not text."""
    return "".join(character if character.isprintable() else "\N{REPLACEMENT CHARACTER}" for character in text)


def enrol_or_fail(config: "Config", in_child: bool = False) -> ModelSet:
    """Every class of the config."""
    from ..daemon.enroller import enrol_in_child
    from ..errors import ConfigError
    from ..store.enrolment import enrol

    if not config.events and not config.scenes:
        raise ConfigError(f"{config.path} lists no events or scenes. Teach one with `earmark record`.")
    with progress_bar("Learning") as progress:
        model_set = enrol_in_child(config, progress) if in_child else enrol(config, config.state_dir, progress)
    return model_set.complete()
