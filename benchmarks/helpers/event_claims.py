"""The figures and claims of Huang, Puvvada, Sun and Wang, and whether our scores bear the claims out."""

DATA = "AudioSet: 1.6 million unlabelled clips of 10 s, and 19,800 labelled ones in 99 + 21 + 22 classes"

# Their table 1: AUC % at 1 and 5 shots.
FIGURES = {
    "original": {
        "pretrain-spectrogram": (77.0, 85.8),
        "protonet-spectrogram": (83.3, 91.2),
        "pretrain-waveform": (74.1, 83.5),
        "protonet-waveform": (72.3, 82.1),
        "wav2vec": (74.7, 83.2),
        "vq-wav2vec": (69.6, 78.6),
        "bert": (77.9, 87.6),
        "wav2vec-linear": (80.7, 88.2),
        "vq-wav2vec-linear": (76.8, 85.0),
        "bert-linear": (84.6, 92.1),
    },
    "animals": {
        "pretrain-spectrogram": (61.3, 69.5),
        "protonet-spectrogram": (64.4, 74.9),
        "wav2vec": (62.3, 70.4),
        "vq-wav2vec": (59.5, 66.5),
        "bert": (65.9, 75.7),
        "wav2vec-linear": (65.1, 74.4),
        "vq-wav2vec-linear": (62.3, 70.3),
        "bert-linear": (68.5, 78.8),
    },
    "music": {
        "pretrain-spectrogram": (70.9, 79.8),
        "protonet-spectrogram": (71.2, 82.4),
        "wav2vec": (66.7, 76.0),
        "vq-wav2vec": (63.3, 70.5),
        "bert": (73.2, 84.3),
        "wav2vec-linear": (70.4, 80.7),
        "vq-wav2vec-linear": (66.3, 75.8),
        "bert-linear": (73.7, 85.3),
    },
}
MISMATCH_SYSTEMS = list(FIGURES["animals"])

# Each says that the first system beats the second.
_RANKINGS = [
    ("bert", "pretrain-spectrogram"),
    ("bert-linear", "protonet-spectrogram"),
    ("pretrain-spectrogram", "pretrain-waveform"),
    ("protonet-spectrogram", "protonet-waveform"),
    ("wav2vec", "vq-wav2vec"),
    ("wav2vec-linear", "vq-wav2vec-linear"),
    ("bert", "vq-wav2vec"),
    ("bert", "wav2vec"),
    ("wav2vec-linear", "wav2vec"),
    ("vq-wav2vec-linear", "vq-wav2vec"),
    ("bert-linear", "bert"),
]


def claims(tests):
    """Yields each claim with its gaps at 1 and 5 shots. `tests` is {test: {system: a value for each of those}}."""

    def gaps(first, second):
        return [one - other for one, other in zip(first, second, strict=True)]

    original = tests["original"]
    for better, worse in _RANKINGS:
        yield f"{better} beats {worse}", gaps(original[better], original[worse])
    for name, group in tests.items():
        if name == "original":
            continue
        rival = "protonet-spectrogram"
        for system in ("bert", "bert-linear"):
            lead = gaps(group[system], group[rival])
            yield f"{name}: {system} beats {rival}", lead
            usual_lead = gaps(original[system], original[rival])
            yield f"{name}: {system} loses less than {rival}", gaps(lead, usual_lead)
        for system in (rival, "bert-linear"):
            yield f"{name}: {system} does worse than without mismatch", gaps(original[system], group[system])


def verdict(gaps):
    """A gap counts only where its 95% interval leaves out zero, and at both numbers of shots."""
    if all(gap.auc > gap.margin for gap in gaps):
        return "held"
    return "reversed" if all(gap.auc < -gap.margin for gap in gaps) else "undecided"
