"""`earmark review`: questions about what was heard."""

import json
from dataclasses import replace
from pathlib import Path

import click

from ..audio.decoding import stream_recording
from ..kernels.timing import RATE
from ..store.config.settings import find_config, load_config
from ..store.enrolment.cache import Cache
from ..store.enrolment.engine import Enrolment
from .options import PathType, config_option, json_option


@click.command()
@config_option
@json_option
@click.option("--from", "from_files", is_flag=True, required=True, help="Ask about these recordings.")
@click.argument("files", metavar="[FILE]...", nargs=-1, type=PathType())
def command(config_path: Path | None, as_json: bool, from_files: bool, files: tuple[Path, ...]) -> None:
    """Print the questions about recordings."""
    from ..models.events.asking.questions import Questions
    from ..models.events.listening.occurrences import confidence_of
    from ..models.pipeline import Pipeline

    config = load_config(find_config(config_path))
    enrolment = Enrolment(config, Cache(config.state_dir))
    model_set = enrolment.run().complete().only(config.events)
    model_set, questions = replace(model_set, views=enrolment.learners.views, asks=True), Questions()
    for file in files:
        pipeline = Pipeline(model_set)
        for block in stream_recording(file):
            pipeline.push(block)
            for sound in pipeline.take_sounds():
                questions.add(sound)
        pipeline.finish()
        for sound in pipeline.take_sounds():
            questions.add(sound)
    for name, sound in questions.checks():
        confidence = confidence_of(sound.odds[name] + model_set.events[name].threshold_odds)
        times = {"start_s": sound.start / RATE, "end_s": sound.stop / RATE}
        print(json.dumps({"kind": "check", "name": name, "confidence": confidence, **times}))
    for group in questions.groups():
        spans = [[sound.start / RATE, sound.stop / RATE] for sound in group.sounds]
        print(json.dumps({"kind": "new", "guess": None, "times": spans}))
