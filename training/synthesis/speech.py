"""Nonsense sentences from text-to-speech voices."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soxr

from ...kernels.timing import RATE
from ...models.events.runtime import open_session

VOICES = ("en_US/ljspeech/medium/en_US-ljspeech-medium", "en_US/john/medium/en_US-john-medium",
          "en_GB/cori/high/en_GB-cori-high")  # fmt: skip
_ONSETS = ["", *"bdfhjklmnpɹstvwzðθʃɡ", "st", "tɹ", "pl", "tʃ", "dʒ", "ð", "t", "s", "w"]
_VOWELS = [*"ɪɛæʌəəɪʊ", "iː", "uː", "ɑː", "ɔː", "ɜː", "eɪ", "aɪ", "oʊ", "aʊ"]
_CODAS = ["", "", "", *"dklmnnpɹsttvzŋ", "nd", "st", "nt"]


def _sentence(rng: np.random.Generator) -> str:
    words = []
    for _ in range(rng.integers(7, 12)):
        stresses = [["", "ˈ"], ["ˈ", ""], ["ˈ"], [""]][rng.integers(4)]
        word = "".join(rng.choice(_ONSETS) + stress + rng.choice(_VOWELS) + rng.choice(_CODAS) for stress in stresses)
        words.append(word + ("," if rng.random() < 0.1 else ""))
    return " ".join(words).rstrip(",") + rng.choice([*"..?!"])


def speak(voice: str, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """`count` sentences in one of VOICES, which is downloaded from rhasspy/piper-voices on first use."""
    from huggingface_hub import hf_hub_download

    model, card = (Path(hf_hub_download("rhasspy/piper-voices", f"en/{voice}.onnx{end}")) for end in ("", ".json"))
    session, settings = open_session(model), json.loads(card.read_bytes())
    symbols = settings["phoneme_id_map"]
    for _ in range(count):
        ids = [i for symbol in "^" + _sentence(rng) for i in symbols[symbol] + symbols["_"]] + symbols["$"]
        inputs = {
            "input": np.array([ids]),
            "input_lengths": np.array([len(ids)]),
            "scales": np.array([0.8, rng.uniform(0.85, 1.25), 0.9], np.float32),
        }
        yield soxr.resample(session.run(None, inputs)[0].ravel(), settings["audio"]["sample_rate"], RATE)
