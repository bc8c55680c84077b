"""The paper's scoring rule and few-shot protocol, for any embeddings. NumPy only."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import ConfigError

Labels = Sequence[str | Collection[str]]  # for each clip, its class or classes


@dataclass(frozen=True)
class Protocol:
    shots: int
    negatives: int  # support clips that are of none of the task's classes
    ways: int = 5
    positive_queries: int = 15
    negative_queries: int = 150
    n_tasks: int = 200


ONE_SHOT = Protocol(shots=1, negatives=10)
FIVE_SHOT = Protocol(shots=5, negatives=50)


@dataclass(frozen=True)
class Way:
    """One class of a task, as clip numbers."""

    support: np.ndarray
    positive_queries: np.ndarray
    negative_queries: np.ndarray


@dataclass(frozen=True)
class Task:
    ways: tuple[Way, ...]
    negatives: np.ndarray

    def is_full(self, protocol: Protocol) -> bool:
        """Whether there were classes and clips enough for every size in the protocol."""
        wanted = (protocol.shots, protocol.positive_queries, protocol.negative_queries)
        return (len(self.ways), len(self.negatives)) == (protocol.ways, protocol.negatives) and all(
            (len(way.support), len(way.positive_queries), len(way.negative_queries)) == wanted for way in self.ways
        )


@dataclass(frozen=True)
class Score:
    by_task: np.ndarray  # AUC in per cent

    @property
    def auc(self) -> float:
        return float(self.by_task.mean())

    @property
    def margin(self) -> float:
        """Half the width of the mean's 95% interval."""
        return float(1.96 * self.by_task.std(ddof=1) / np.sqrt(len(self.by_task)))

    def __sub__(self, other: "Score") -> "Score":
        """Task by task, so that a hard task, being hard for both, does not widen the interval."""
        return Score(self.by_task - other.by_task)

    def __str__(self) -> str:
        return f"{self.auc:.1f} ± {self.margin:.1f}"


def draw_tasks(labels: Labels, sources: Sequence[str], protocol: Protocol, seed: int = 0) -> list[Task]:
    """No query shares a source recording with any support clip of its task.

    A class's negative queries are any clips without its label. Where the data is too small for the protocol,
    a task takes what there is: see Task.is_full.
    """
    label_sets = [{label} if isinstance(label, str) else set(label) for label in labels]
    classes = sorted(set().union(*label_sets))
    members = np.array([[name in held for held in label_sets] for name in classes], bool)
    source_of = np.unique(np.asarray(sources), return_inverse=True)[1]
    n_ways = min(protocol.ways, len(classes) - 1)  # at least one class is left to give the negatives
    usable = [row for row in members if len(set(source_of[row])) > 1]
    rng = np.random.default_rng(seed)
    tasks: list[Task] = []
    for _ in range(20 * protocol.n_tasks if usable and n_ways else 0):
        chosen = [usable[i] for i in rng.permutation(len(usable))[:n_ways]]
        if task := _draw_task(chosen, source_of, protocol, rng):
            tasks.append(task)
        if len(tasks) == protocol.n_tasks:
            return tasks
    raise ConfigError(
        f"Too little audio for {protocol.shots}-shot tasks in the classes {', '.join(classes) or '(none)'}. "
        f"Give at least two classes, each with clips from more than {protocol.shots + 1} different recordings."
    )


def _draw_task(
    chosen: Sequence[np.ndarray], source_of: np.ndarray, protocol: Protocol, rng: np.random.Generator
) -> Task | None:
    def draw(allowed: np.ndarray, count: int) -> np.ndarray:
        return rng.choice(np.flatnonzero(allowed), min(count, int(allowed.sum())), replace=False)

    supports = [draw(member, protocol.shots) for member in chosen]
    outside = ~np.any(chosen, axis=0)
    negatives = draw(outside, min(protocol.negatives, (int(outside.sum()) + 1) // 2))  # half are kept for queries
    unheard = ~np.isin(source_of, source_of[np.concatenate([*supports, negatives])])
    ways = tuple(
        Way(
            support,
            draw(unheard & member, protocol.positive_queries),
            draw(unheard & ~member, protocol.negative_queries),
        )
        for support, member in zip(supports, chosen, strict=True)
    )
    scorable = len(negatives) and all(len(way.positive_queries) and len(way.negative_queries) for way in ways)
    return Task(ways, negatives) if scorable else None


def score_tasks(embeddings: np.ndarray, tasks: Sequence[Task]) -> Score:
    if not np.isfinite(embeddings).all():
        raise ValueError("the embeddings are not all finite")
    embeddings = np.asarray(embeddings, np.float64)
    aucs = [100 * np.mean([_way_auc(embeddings, way, task.negatives) for way in task.ways]) for task in tasks]
    return Score(np.array(aucs))


def _way_auc(embeddings: np.ndarray, way: Way, negatives: np.ndarray) -> float:
    queries = embeddings[np.concatenate([way.positive_queries, way.negative_queries])]
    scores = probability(queries, embeddings[way.support], embeddings[negatives])
    return auc(*np.split(scores, [len(way.positive_queries)]))


def probability(queries: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """Equation 2: the softmax of each query's mean distances (one minus cosine) to the two halves of the support."""
    directions = _unit(queries)
    to_positives, to_negatives = (1 - directions @ _unit(support).mean(0) for support in (positives, negatives))
    return 1 / (1 + np.exp(to_positives - to_negatives))


def auc(positives: np.ndarray, negatives: np.ndarray) -> float:
    """The area under the ROC curve: how often a positive outscores a negative, a tie counting half."""
    return float(1 + np.sign(positives[:, None] - negatives).mean()) / 2


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)  # a zero row is like nothing
