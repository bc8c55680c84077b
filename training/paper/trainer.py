"""Trains any system of the paper, after those that it builds on."""

import hashlib
import math
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ...errors import ConfigError
from ..dataset import Clip, Split, class_names
from .batches import Batches, Crops, Embeddings, Episodes
from .bert import Bert, MaskedPrediction
from .clip_cache import ClipCache
from .loop import Job, Loop, RunState
from .networks import FrontEnd, Network, SemiSupervised, build_network, embed_clip
from .presets import SYSTEMS, Preset, Schedule
from .protocol import ONE_SHOT, draw_tasks, score_tasks
from .runs import CHECKPOINT, MODEL, Report, TrainedModel, load_model, save_model
from .supervised import Classification, Prototypical
from .wav2vec import FuturePrediction, Wav2Vec

_VALIDATION_CLIPS_PER_CLASS = 100
_STANDARDISING_CLIPS = 1000


def choose_device(allow_gpu: bool = True) -> torch.device:
    gpu = torch.accelerator.current_accelerator() if allow_gpu and torch.accelerator.is_available() else None
    return gpu or torch.device("cpu")


@dataclass(frozen=True)
class Trainer:
    split: Split
    preset: Preset
    folder: Path  # each system gets a subfolder of its own name
    device: torch.device
    on_step: Callable[[str, RunState, float], None] = lambda name, state, loss: None
    parents: "Trainer | None" = None  # trains what a system builds on, if that learns from other audio
    _read: ClipCache = field(default_factory=ClipCache, init=False)

    def train(self, name: str, steps: int | None = None, learning_rate: float | None = None) -> TrainedModel:
        """Start, resume or, if it has finished, just load the run. The options override preset and checkpoint."""
        if (self.folder / name / MODEL).exists():
            return self._finished(name, steps, learning_rate)
        system, sizes = SYSTEMS[name], self.preset.sizes
        validation = _Validation(self.split) if system.needs_labels else None
        parent = self._parent(system.parent) if system.parent else None
        network = build_network(name, sizes, parent).to(self.device)
        job = self._job(name, network, validation)
        settings = {"sizes": asdict(sizes), "classes": job.batches.classes}
        loop = Loop(job, self.device, self.folder / name / CHECKPOINT, settings)
        state = loop.state
        state.steps = steps or state.steps
        state.learning_rate = learning_rate or state.learning_rate
        decodes_ahead = self.device.type != "cpu" and system.network != "linear"
        loop.run(min(8, os.cpu_count() or 1) if decodes_ahead else 0, partial(self.on_step, name))
        self._standardise(name, network)
        report = Report(
            data=self._digest(),
            steps=state.step,
            learning_rate=state.learning_rate,
            cpu_s=state.cpu_s,
            validation_auc=state.best_auc,
        )
        model = TrainedModel(name, sizes, network.eval(), report)
        save_model(self.folder / name, model)
        (self.folder / name / CHECKPOINT).unlink()
        return model

    def untrained(self, name: str) -> Network:
        """The network with its first, random weights, which shows what training adds."""
        network = build_network(name, self.preset.sizes).to(self.device)
        self._standardise(name, network)
        return network

    def _standardise(self, name: str, network: Network) -> None:
        """No unsupervised loss acts on a clip's mean, so a few of its dimensions would decide every cosine."""
        if isinstance(network, Bert | Wav2Vec) and not SYSTEMS[name].needs_labels:
            clips = self.split.train[:: 1 + len(self.split.train) // _STANDARDISING_CLIPS]
            network.standardise.fit(self._embed(network, FrontEnd(name, self.preset.sizes), clips))

    def _finished(self, name: str, steps: int | None, learning_rate: float | None) -> TrainedModel:
        model = self._load(name)
        if model.report.data != self._digest():
            raise self._taken(name, "other data")
        stops_early = SYSTEMS[name].network == "linear"
        if steps and steps != model.report.steps and not (stops_early and steps > model.report.steps):
            raise self._taken(name, f"{model.report.steps} steps")
        if learning_rate and learning_rate != model.report.learning_rate:
            raise self._taken(name, f"a learning rate of {model.report.learning_rate:g}")
        return model

    def _parent(self, name: str) -> Network:
        """A finished parent may have learnt from other audio: that is the point of unsupervised learning."""
        if self.parents:
            return self.parents.train(name).network
        return (self._load(name) if (self.folder / name / MODEL).exists() else self.train(name)).network

    def _load(self, name: str) -> TrainedModel:
        model = load_model(self.folder / name)
        if model.sizes != self.preset.sizes:
            raise self._taken(name, "another preset")
        model.network.to(self.device)
        return model

    def _taken(self, name: str, difference: str) -> ConfigError:
        return ConfigError(
            f"{self.folder / name} holds a model trained with {difference}. Delete it, or choose another folder."
        )

    def _digest(self) -> str:
        digest = hashlib.sha256()
        for side in (self.split.train, self.split.validation):
            digest.update(repr([(clip.path.name, clip.source, clip.labels) for clip in side]).encode())
        return digest.hexdigest()

    def _job(self, name: str, network: Network, validation: "_Validation | None") -> Job:
        sizes, schedule = self.preset.sizes, self.preset.schedules[name]
        front_end = FrontEnd(name, sizes)
        objective: nn.Module
        if validation is None:
            assert isinstance(network, Bert | Wav2Vec)
            objective = (
                MaskedPrediction(network, sizes) if isinstance(network, Bert) else FuturePrediction(network, sizes)
            )
            unlabelled = [replace(clip, labels=()) for clip in self.split.train]
            return Job(
                objective, Batches(unlabelled, Crops(unlabelled, front_end, self._read), schedule.batch), schedule
            )
        clips = [clip for clip in self.split.train if clip.labels]
        if isinstance(network, SemiSupervised):
            return self._linear_job(network, front_end, clips, validation, schedule)
        batches: Batches
        if SYSTEMS[name].objective == "prototypes":
            batches = Episodes(clips, Crops(clips, front_end, self._read), self.preset.episode)
            objective = Prototypical(network, self.preset.episode)
        else:
            batches = Batches(clips, Crops(clips, front_end, self._read), schedule.batch)
            objective = Classification(network, network.dim, len(batches.classes))
        return Job(
            objective,
            batches,
            schedule,
            validate=lambda: validation.auc(self._embed(network, front_end, validation.clips)),
        )

    def _linear_job(
        self,
        network: SemiSupervised,
        front_end: FrontEnd,
        clips: Sequence[Clip],
        validation: "_Validation",
        schedule: Schedule,
    ) -> Job:
        layer = network.layer
        rows = self._embed(network.base, front_end, clips)
        validation_rows = self._embed(network.base, front_end, validation.clips).to(self.device)
        layer.fit(rows)
        batches = Batches(clips, Embeddings(rows), schedule.batch)
        return Job(
            Classification(layer, layer.dim, len(batches.classes)),
            batches,
            schedule,
            validate=lambda: validation.auc(layer(validation_rows)),
            validate_every=math.ceil(len(clips) / schedule.batch),  # an epoch
            constant_rate=True,
        )

    def _embed(self, network: nn.Module, front_end: FrontEnd, clips: Sequence[Clip]) -> torch.Tensor:
        return torch.from_numpy(np.stack([embed_clip(network, front_end, self._read(clip.path)) for clip in clips]))


class _Validation:
    """Fixed one-shot tasks on the classes that were set aside."""

    def __init__(self, split: Split) -> None:
        n_train, n_validation = len(class_names(split.train)), len(class_names(split.validation))
        if min(n_train, n_validation) < 2:
            raise ConfigError(
                "This system learns from labels, and needs at least two classes to train on and two others to validate "
                f"on; there are {n_train} and {n_validation}. Add classes, or train wav2vec, vq-wav2vec or bert."
            )
        self.clips = []
        taken: Counter[str] = Counter()
        for number in np.random.default_rng(0).permutation(len(split.validation)):
            clip = split.validation[number]
            if any(taken[label] < _VALIDATION_CLIPS_PER_CLASS for label in clip.labels):
                self.clips.append(clip)
                taken.update(clip.labels)
        self._tasks = draw_tasks([clip.labels for clip in self.clips], [clip.source for clip in self.clips], ONE_SHOT)

    def auc(self, embeddings: torch.Tensor) -> float:
        return score_tasks(embeddings.detach().cpu().numpy(), self._tasks).auc
