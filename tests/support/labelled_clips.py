"""Class folders to train on. A class is a pitch with its own rate of pulses, in noise."""

import numpy as np

from earmark.kernels.timing import RATE
from earmark.store.sounds.recordings import write_wav


def write_classes(folder, n_classes=6, n_clips=6):
    rng = np.random.default_rng(0)
    times = np.arange(RATE) / RATE
    for k in range(n_classes):
        for take in range(n_clips):
            pulses = np.sin(2 * np.pi * (1.5 * 1.5**k * times + rng.random())) > 0
            tone = np.sin(2 * np.pi * 250 * 1.5**k * rng.uniform(0.98, 1.02) * times)
            sound = pulses * tone + rng.normal(0, 0.05, RATE)
            write_wav(folder / f"class{k}" / f"{take}.wav", rng.uniform(0.3, 0.5) * sound)
    return folder
