"""The peer: YAMNet embeddings with a logistic regression per class, as a careful user would build it."""

import zipfile
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d
from sklearn.linear_model import LogisticRegression

from helpers.soundscape import RATE, House, read
from helpers.yamnet_listener import HOP, WINDOW, Yamnet

MODEL = "yamnet/yamnet.tflite"  # in the data folder
EMBEDDING_TENSOR = 115  # the pooled int8 activations before the classifier
LOGITS_TENSOR = 118


def _activations(house: House, x: np.ndarray, tensor: int) -> tuple[np.ndarray, np.ndarray]:
    """A row for each window, and the time of its centre."""
    model, starts = Yamnet(house.data / MODEL, keep_tensors=True), np.arange(0, len(x) - WINDOW + 1, HOP)
    rows = [model.tensor(x[start : start + WINDOW].astype("float32"), tensor) for start in starts]
    return np.array(rows, "float32"), (starts + WINDOW / 2) / RATE


def embed(house: House, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, times = _activations(house, x, EMBEDDING_TENSOR)
    return np.sqrt(rows + 128), times


def label_scores(house: House, x: np.ndarray, labels: dict[str, list[str]]) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """For each class, the highest of YAMNet's own scores for its labels; and the time of each window's centre."""
    with zipfile.ZipFile(house.data / MODEL) as archive:
        names = archive.read("yamnet_label_list.txt").decode().splitlines()
    rows, times = _activations(house, x, LOGITS_TENSOR)
    logits = uniform_filter1d(rows, 2, axis=0)
    return {name: logits[:, [names.index(label) for label in labels[name]]].max(1) for name in labels}, times


def unit(x: np.ndarray) -> np.ndarray:
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def scores(house: House, folder: Path) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each class's log-odds over stream.wav, learnt from its noisy takes against every other sound."""
    rows = [r for r in house.clips if r["split"] == "base-train"]
    others = [(None, house.clip(r)) for r in house.shuffled(rows)[:450]]
    negatives, _ = embed(house, house.stream(others, enrolment=True)[0])
    takes = [(p.parent.name, trim_pauses(read(p))) for p in sorted(folder.glob("sounds/*_*/*.wav"))]
    audio, spans = house.stream(house.shuffled(takes * 5), enrolment=True)
    positives, positive_times = embed(house, audio)
    stream, times = embed(house, read(folder / "stream.wav"))

    mean, spread = negatives.mean(0), negatives.std(0) + 0.1 * negatives.std(0).mean()
    variance, axes = np.linalg.eigh(np.cov(unit((negatives - mean) / spread).T))
    whitening = axes / np.sqrt(variance + 0.3 * variance.mean())
    negatives, positives, stream = (unit((x - mean) / spread @ whitening) for x in (negatives, positives, stream))

    result = {}
    for name in {span.name for span in spans}:
        inside, near = np.zeros((2, len(positives)), bool)
        for span in (s for s in spans if s.name == name):
            inside |= (positive_times > span.start_s) & (positive_times < max(span.end_s - 0.6, span.start_s + 0.5))
            near |= (positive_times > span.start_s - 1) & (positive_times < span.end_s + 1)
        x = np.vstack([positives[inside], positives[~near], negatives])
        head = LogisticRegression(C=3, class_weight="balanced", max_iter=300).fit(x, np.arange(len(x)) < inside.sum())
        result[name] = uniform_filter1d(head.decision_function(stream), 2)
    return result, times


def trim_pauses(x: np.ndarray) -> np.ndarray:
    loud = np.flatnonzero(np.abs(x) > 0.2 * np.abs(x).max())
    return x[max(0, loud[0] - RATE // 20) : loud[-1] + RATE // 5]
