from pathlib import Path

import click

from ..errors import EarmarkError
from ..evaluation.audacity import format_labels
from ..kernels.timing import RATE
from ..messages import Event, Scene, to_json
from ..store.atomic import write_atomically
from ..store.config.settings import find_config, load_config
from .analysis import labels_of, load_detector
from .options import PathType, config_option, json_option
from .progress import progress_bar
from .text import printable

_OUTPUT = click.Path(dir_okay=False, path_type=Path)


@click.command()
@config_option
@json_option
@click.option("--plot", type=_OUTPUT, metavar="PICTURE", help="Draw the spectrogram and scores: .png, .svg or .pdf.")
@click.option("--labels", type=_OUTPUT, metavar="TEXT", help="Write the decisions as Audacity labels, to a new file.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PathType())
def command(
    config_path: Path | None, as_json: bool, plot: Path | None, labels: Path | None, files: tuple[Path, ...]
) -> None:
    """Find the taught sounds in audio files: the daemon's decisions, as fast as possible."""
    _check_outputs(plot, labels, files)
    chart = None
    if plot:
        from ..evaluation.plotting import Chart

        chart = Chart()
    detector = load_detector(load_config(find_config(config_path)))
    for file in files:
        stream, kept, n_messages = detector.stream(RATE), [], 0
        if len(files) > 1 and not as_json:
            print(f"{printable(str(file))}:")
        with progress_bar("Listening") as progress:
            for message in stream.read(file, progress, on_block=chart.add if chart else None):
                print(to_json(message).decode() if as_json else describe(message))
                n_messages += 1
                if plot or labels:
                    kept.append(message)
        if not n_messages and not as_json:
            print("Nothing that was taught was heard. --plot shows how near each class came.")
        found = labels_of(kept, stream.heard_s)
        if labels:
            _save(labels, format_labels(found).encode())
        if plot and chart:
            _save(plot, chart.render(printable(file.name), stream.pipeline, found, plot.suffix[1:].lower()))


def describe(message: Event | Scene) -> str:
    minutes, tenths = divmod(round(message.offset_s * 10), 600)
    start = f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
    if isinstance(message, Scene):
        return f"{start}  scene  {message.name}  ({message.confidence:.0%})"
    if message.state == "start":
        return f"{start}  start  {message.name}  ({message.confidence:.0%})"
    return f"{start}  end    {message.name}  after {message.duration_s:.1f} s"


def _check_outputs(plot: Path | None, labels: Path | None, files: tuple[Path, ...]) -> None:
    """Refuse now what would fail after a long analysis."""
    if (plot or labels) and len(files) > 1:
        raise click.UsageError("--plot and --labels take one FILE at a time.")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.UsageError("--plot takes the picture's name, which must end in .png, .svg or .pdf.")
    if labels and labels.exists():  # it may hold an hour of corrections, or be the recording itself
        raise click.UsageError(f"{labels} exists, and --labels replaces nothing. Remove it, or choose another name.")


def _save(path: Path, data: bytes) -> None:
    try:
        write_atomically(path, data)
    except OSError as error:
        raise EarmarkError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
