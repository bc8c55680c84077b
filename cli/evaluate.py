from pathlib import Path

import click
import msgspec

from ..errors import ConfigError
from ..evaluation.audacity import read_labels
from ..evaluation.scoring import TOLERANCE_S, Evaluation, evaluate
from ..kernels.timing import RATE
from ..store.config.settings import find_config, load_config
from .analysis import labels_of, load_detector
from .options import PathType, config_option, json_option
from .progress import progress_bar

_TIMES_SHOWN = 8


@click.command()
@config_option
@json_option
@click.argument("recording", type=PathType())
@click.argument("labels", type=PathType(), required=False)
def command(config_path: Path | None, as_json: bool, recording: Path, labels: Path | None) -> None:
    """Score the config on a RECORDING with Audacity LABELS (by default, the .txt file of the same name)."""
    config = load_config(find_config(config_path))
    labels = labels or recording.parent / f"{recording.stem}.txt"
    truth = read_labels(labels)
    stream = load_detector(config).stream(RATE)
    with progress_bar("Listening") as progress:
        messages = list(stream.read(recording, progress))
    if truth and truth[-1].start_s > stream.heard_s + TOLERANCE_S:
        raise ConfigError(
            f"{labels} has a label at {truth[-1].start_s:g} s, but {recording} ends at {stream.heard_s:.1f} s. "
            "Use the labels of this recording, in seconds."
        )
    result = evaluate(labels_of(messages, stream.heard_s), truth, config.events, config.scenes, stream.heard_s)
    if as_json:
        click.echo(msgspec.json.encode(result))
    else:
        _show(result)


def _show(result: Evaluation) -> None:
    width = max(map(len, ["event", *result.events, *result.scenes]))
    if result.events:
        click.echo(f"{'event':<{width}}    found  recall  false alarms  per hour  repeats")
    for name, score in result.events.items():
        click.echo(
            f"{name:<{width}}{f'{score.found}/{score.labelled}':>9}{_percent(score.recall):>8}"
            f"{score.false_alarms:>14}{score.false_alarms_per_hour:>10.1f}{score.repeats:>9}"
        )
        for heading, times in (("missed", score.missed_at_s), ("false alarms", score.false_alarms_at_s)):
            if times:
                more = f", and {len(times) - _TIMES_SHOWN} more" if len(times) > _TIMES_SHOWN else ""
                click.echo(f"    {heading} at {', '.join(f'{at:.1f}' for at in times[:_TIMES_SHOWN])} s{more}")
    if result.scenes:
        click.echo(f"\n{'scene':<{width}}  labelled  accuracy")
    for name, scene in result.scenes.items():
        click.echo(f"{name:<{width}}{scene.labelled_s:>8.0f} s{_percent(scene.accuracy):>10}")
    click.echo(
        f"\nOver {result.duration_s / 60:.1f} minutes: recall {_percent(result.recall)}, "
        f"{result.false_alarms_per_hour:.1f} false alarms per hour, scene accuracy {_percent(result.scene_accuracy)}."
    )
    if result.ignored_labels:
        click.echo(f"These labels name no class, and were ignored: {', '.join(map(repr, result.ignored_labels))}.")


def _percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.0%}"
