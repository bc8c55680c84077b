"""`earmark review`: answer the questions of the running daemon, or those about recordings."""

from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from ..clients.control import Control
from ..kernels.timing import RATE
from ..models.events.asking.question import Moment, Question
from ..store.config.settings import Config, find_config, load_config
from .options import PathType, config_option, json_option
from .progress import progress_bar
from .text import warn

if TYPE_CHECKING:
    from ..models.events.asking.questions import Questions


@click.command()
@config_option
@json_option
@click.option("--from", "from_files", is_flag=True, help="Ask about the FILEs, with no daemon.")
@click.argument("files", metavar="[FILE]...", nargs=-1, type=PathType())
def command(config_path: Path | None, as_json: bool, from_files: bool, files: tuple[Path, ...]) -> None:
    """Answer questions about doubtful sounds, and about sounds that recur and are not taught. Each answer teaches.

    \b
      earmark review                     what the running daemon has heard
      earmark review --from day.m4a      your own recordings, of any length
      earmark review --json              only print the questions, one a line, best first
    """
    if from_files != bool(files):
        raise click.UsageError("Give recordings as: earmark review --from FILE...")
    config = load_config(find_config(config_path))
    asker = _hear(config, files) if files else Control(config.path)
    if as_json:
        for question in asker.questions():
            print(msgspec.json.encode(_as_json(question, is_live=not files)).decode())
    elif not asker.questions():
        print(_why_none(config, is_live=not files))
    else:
        from .interview import interview  # loads what draws and judges a take

        interview(config, asker, is_live=not files)


def _hear(config: Config, files: tuple[Path, ...]) -> "Questions":
    from ..audio.decoding import stated_duration_s, stream_recording
    from ..models.events.asking.questions import Questions
    from ..models.pipeline import Pipeline
    from ..store.enrolment.asking import asking_model_set
    from ..store.enrolment.cache import Cache
    from ..store.enrolment.engine import Enrolment

    # A file that cannot be read is named now, and not after hours of the others. A pipe reads only once.
    lengths_s = {file: 0 if file.is_fifo() else round(stated_duration_s(file) or 0) for file in files}
    enrolment = Enrolment(config, Cache(config.state_dir))
    with progress_bar("Learning") as progress:
        for problem in enrolment.run(progress).complete().problems:
            warn(problem)
    model_set = asking_model_set(enrolment).only(config.events)
    questions = Questions(model_set, is_live=False)
    for file, length_s in lengths_s.items():
        pipeline, source = Pipeline(model_set), bytes(file).decode(errors="replace")
        with progress_bar("Listening") as progress:
            for block in chain(stream_recording(file), [None]):
                pipeline.finish() if block is None else pipeline.push(block)
                for sound in pipeline.take_sounds():
                    questions.add(sound, Moment(source, sound.start / RATE, sound.stop / RATE))
                progress(pipeline.position // RATE, length_s, file.name)
    return questions


def _as_json(question: Question, is_live: bool) -> dict[str, Any]:
    moments, source = question.moments, "input" if is_live else "file"
    if not question.name:
        spans, sources = [(one.start_s, one.end_s) for one in moments], [one.source for one in moments]
        return {"kind": "new", "guess": question.guess, "count": question.count, "times": spans, f"{source}s": sources}
    return {
        "kind": "check",
        "name": question.name,
        "confidence": round(question.confidence, 4),
        "start_s": moments[0].start_s,
        "end_s": moments[0].end_s,
        source: moments[0].source,
    }


def _why_none(config: Config, is_live: bool) -> str:
    if not is_live:
        return "There are no questions: no sound in it is in doubt, or comes three times."
    if not config.history_s:
        return "There are no questions, since the config has `history_s: 0`."
    return "There are no questions now. They come when a sound is in doubt, or a new one has been heard three times."
