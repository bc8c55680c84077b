"""The systems' names, sizes and training schedules. Importing this needs no PyTorch."""

from dataclasses import dataclass, replace

from ...kernels.timing import RATE


@dataclass(frozen=True)
class System:
    network: str  # cnn, wav2vec, vq-wav2vec, bert or linear
    objective: str  # classes, prototypes, future or masked
    parent: str | None = None  # the system that it builds on, which stays frozen

    @property
    def needs_labels(self) -> bool:
        return self.objective in ("classes", "prototypes")


SYSTEMS = {
    "pretrain-spectrogram": System("cnn", "classes"),
    "protonet-spectrogram": System("cnn", "prototypes"),
    "pretrain-waveform": System("wav2vec", "classes"),
    "protonet-waveform": System("wav2vec", "prototypes"),
    "wav2vec": System("wav2vec", "future"),
    "vq-wav2vec": System("vq-wav2vec", "future"),
    "bert": System("bert", "masked", parent="vq-wav2vec"),
    "wav2vec-linear": System("linear", "classes", parent="wav2vec"),
    "vq-wav2vec-linear": System("linear", "classes", parent="vq-wav2vec"),
    "bert-linear": System("linear", "classes", parent="bert"),
}


@dataclass(frozen=True, kw_only=True)
class Sizes:
    crop_samples: int  # of a clip, heard at once
    n_bands: int = 64
    cnn_widths: tuple[int, ...]
    encoder_widths: tuple[int, ...]  # wav2vec's five strided layers, then any of kernel 1
    context_kernels: tuple[int, ...]
    future_steps: int
    distractors: int = 10
    groups: int = 2
    codewords: int = 320
    bert_width: int
    bert_heads: int
    bert_layers: int
    bert_outputs: tuple[int, ...]  # the layers that are concatenated, counted from 1
    dropout: float
    linear_width: int = 512


@dataclass(frozen=True)
class Episode:
    """The size of a prototypical network's training task."""

    shots: int
    negatives: int
    queries: int  # for each class
    ways: int = 5


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    batch: int = 16  # clips; a prototypical network takes one episode instead
    accumulate: int = 1  # batches for each step


@dataclass(frozen=True)
class Preset:
    sizes: Sizes
    episode: Episode
    schedules: dict[str, Schedule]


def _linear_schedules(most_steps: int) -> dict[str, Schedule]:
    return {name: Schedule(most_steps, 1e-3, 32) for name, system in SYSTEMS.items() if system.network == "linear"}


_SMALL = Preset(
    Sizes(
        crop_samples=2 * RATE,
        cnn_widths=(16, 32, 64, 128),
        encoder_widths=(16, 32, 64, 64, 64),
        context_kernels=(2, 3, 4, 5),
        future_steps=8,
        bert_width=96,
        bert_heads=4,
        bert_layers=4,
        bert_outputs=(1, 2, 3),
        dropout=0.0,
    ),
    Episode(shots=2, negatives=6, queries=2),
    {
        "pretrain-spectrogram": Schedule(1000, 3e-3),
        "protonet-spectrogram": Schedule(500, 2e-3),
        "pretrain-waveform": Schedule(1000, 2e-3),
        "protonet-waveform": Schedule(500, 1e-3),
        "wav2vec": Schedule(1400, 2e-3, 8),
        "vq-wav2vec": Schedule(1100, 2e-3, 8),
        "bert": Schedule(1200, 1.5e-3, 8),
        **_linear_schedules(3000),
    },
)

PRESETS = {
    "tiny": Preset(
        Sizes(
            crop_samples=RATE,
            cnn_widths=(4, 8, 8, 16),
            encoder_widths=(8, 8, 8, 16, 16),
            context_kernels=(2, 3),
            future_steps=2,
            bert_width=16,
            bert_heads=2,
            bert_layers=3,
            bert_outputs=(1, 2, 3),
            dropout=0.0,
            linear_width=16,
        ),
        Episode(shots=1, negatives=2, queries=1),
        dict.fromkeys(SYSTEMS, Schedule(10, 3e-3, 8)),
    ),
    "small": _SMALL,
    "medium": replace(
        _SMALL,
        schedules=_SMALL.schedules
        | {"wav2vec": Schedule(27_000, 2e-3), "vq-wav2vec": Schedule(17_000, 2e-3), "bert": Schedule(15_000, 1.5e-3)},
    ),
    "paper": Preset(
        Sizes(
            crop_samples=10 * RATE,
            cnn_widths=(64, 128, 256, 512),
            encoder_widths=(512,) * 8,
            context_kernels=tuple(range(2, 14)),
            future_steps=8,
            bert_width=768,
            bert_heads=12,
            bert_layers=12,
            bert_outputs=(7, 8, 9),
            dropout=0.1,
        ),
        Episode(shots=5, negatives=50, queries=15),
        {
            "pretrain-spectrogram": Schedule(50_000, 1e-3, 32),
            "protonet-spectrogram": Schedule(20_000, 1e-3),
            "pretrain-waveform": Schedule(50_000, 3e-4),
            "protonet-waveform": Schedule(20_000, 3e-4),
            "wav2vec": Schedule(400_000, 3e-4),
            "vq-wav2vec": Schedule(400_000, 3e-4),
            "bert": Schedule(100_000, 5e-4, 16, accumulate=128),
            **_linear_schedules(50_000),
        },
    ),
}
