"""A run's folder: checkpoint.pt while it trains, and model.pt, which needs no other run, once it has finished."""

import io
import pickle
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...errors import ConfigError, EarmarkError
from ...store.atomic import write_atomically
from .networks import FrontEnd, Network, build_network, embed_clip
from .presets import SYSTEMS, Sizes

MODEL, CHECKPOINT = "model.pt", "checkpoint.pt"


@dataclass(frozen=True, kw_only=True)
class Report:
    data: str  # a digest of the clips and their split
    steps: int
    learning_rate: float
    cpu_s: float
    validation_auc: float | None


@dataclass(frozen=True)
class TrainedModel:
    system: str
    sizes: Sizes
    network: Network
    report: Report

    @property
    def front_end(self) -> FrontEnd:
        return FrontEnd(self.system, self.sizes)

    def embed_clip(self, samples: np.ndarray) -> np.ndarray:
        return embed_clip(self.network, self.front_end, samples)


def save_model(folder: Path, model: TrainedModel) -> None:
    described = {"system": model.system, "sizes": asdict(model.sizes), "report": asdict(model.report)}
    write_state(folder / MODEL, {**described, "weights": model.network.state_dict()})


def load_model(folder: Path) -> TrainedModel:
    if not (folder / MODEL).is_file():
        if (folder / CHECKPOINT).is_file():
            raise ConfigError(f"The run in {folder} has not finished. Repeat its `earmark train` command to resume it.")
        inside = [str(folder / name) for name in SYSTEMS if (folder / name / MODEL).is_file()]
        remedy = f"Choose one of: {', '.join(inside)}" if inside else "Give a folder that `earmark train` made"
        raise ConfigError(f"{folder} holds no trained model. {remedy}.")
    state = read_state(folder / MODEL)
    sizes = Sizes(**state["sizes"])
    network = build_network(state["system"], sizes)
    network.load_state_dict(network.state_dict() | state["weights"])  # a run of 0.1.0 has no standardiser
    return TrainedModel(state["system"], sizes, network.eval(), Report(**state["report"]))


def read_state(path: Path) -> dict[str, Any]:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise EarmarkError(f"{path} is damaged or unreadable. Restore it, or delete it and train again.") from error


def write_state(path: Path, state: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    torch.save(state, buffer)
    try:
        write_atomically(path, buffer.getvalue())
    except OSError as error:
        raise EarmarkError(f"Cannot write {path}: {error.strerror}. Make room, or choose another folder.") from error
