"""The command that retrains the built-in encoder, on a tiny made-up data folder."""

import subprocess
import sys

import event_sounds as sounds
import needs
import numpy as np

from earmark.kernels.timing import RATE
from earmark.models.events.encoders import Encoders
from earmark.store.recordings import write_wav

needs.torch()

INDEX = """file,class,split,source,licence,author,url
bell.wav,bell,base-train,1,CC-BY,a,page-1
beeps.wav,beeps,base-train,2,CC0,b,page-2
absent.wav,bell,base-train,3,CC-BY-NC,c,page-3
absent.wav,dog,novel,4,CC0,d,page-4
"""


def test_it_trains_resumes_and_exports_from_the_open_clips_alone(tmp_path):
    data, run, folder = tmp_path / "data", tmp_path / "run", tmp_path / "encoder"
    for made in (data / "esc50", data / "ambience/train", run):
        made.mkdir(parents=True)
    (data / "esc50/index.csv").write_text(INDEX)
    write_wav(data / "esc50/bell.wav", sounds.take(sounds.doorbell()))
    write_wav(data / "esc50/beeps.wav", sounds.take(sounds.beeps(1000)))
    write_wav(data / "ambience/train/hiss.ogg", sounds.hiss(6 * RATE, np.random.default_rng(0), -30))
    np.savez(run / "speech.npz", **{"0 0": sounds.take(sounds.tune()[:RATE])})  # in place of a download

    def train(steps):
        command = [sys.executable, "-m", "earmark.training.builtin", data, run, folder, "--families=32"]
        return subprocess.run([*command, f"--steps={steps}"], capture_output=True, text=True, check=True).stdout

    assert "step 2:" in train(2)
    assert "step" not in train(2)
    assert (folder / "CREDITS.csv").read_text() == "author,licence,url\na,CC-BY,page-1\nb,CC0,page-2\n"
    encoders = Encoders([folder])
    detector = sounds.teach(sounds.take(sounds.beeps(2200)), encoders=encoders)
    assert sounds.count(detector, [sounds.beeps(2200)] * 4, encoders) >= 3
