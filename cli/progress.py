"""Progress bars on standard error, shown only on a terminal and only once there is work to show."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from ..models.model_set import Progress, no_progress
from .text import printable

if TYPE_CHECKING:
    import rich.progress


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
