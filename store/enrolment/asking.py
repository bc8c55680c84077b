"""Making a model set ask questions, also with nothing taught, and never about what was answered or is ignored."""

import wave
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...kernels.timing import RATE
from ...models.events.asking.sounds import LONGEST_CLIP_S
from ...models.events.encoding.views import Views
from ...models.model_set import Asking, ModelSet
from ...models.pipeline import Pipeline
from ..sounds.marks import detection_id, is_ignored
from .engine import Enrolment

_MOST_IGNORED = 300  # recordings, the latest


def asking_model_set(enrolment: Enrolment, in_use: ModelSet | None = None) -> ModelSet:
    """`in_use` lends its views and its embeddings of ignored sounds, if the encoders are the same."""
    model_set, views, known = enrolment.model_set(), enrolment.learners.views, {}
    if in_use and in_use.asking and in_use.views and in_use.views.fingerprint == views.fingerprint:
        views, known = model_set.views or in_use.views, dict(in_use.asking.ignored)
    files = enrolment.files()
    ignored = sorted(filter(is_ignored, files))[-_MOST_IGNORED:]
    asking = Asking(
        answered=frozenset(detection_id(file.name) for file in files),
        ignored={file: known[file] if file in known else _embeddings(file, views) for file in ignored},
    )
    return replace(model_set, views=views, asking=asking)


def _embeddings(file: Path, views: Views) -> list[np.ndarray]:
    """earmark wrote the file, so the daemon need not load a decoder to read it."""
    pipeline = Pipeline(ModelSet(views=views, asking=Asking()))
    with suppress(OSError, EOFError, ValueError, wave.Error), wave.open(str(file)) as wav:  # enrolment reports it
        pipeline.push(np.frombuffer(wav.readframes(LONGEST_CLIP_S * RATE), "<i2") * np.float32(2**-15))
    pipeline.finish()
    return [sound.embedding for sound in pipeline.take_sounds()]
