"""The commands that rebuild the built-in encoder and the calibrators, on a tiny made-up data folder."""

import subprocess
import sys

import event_sounds as sounds
import numpy as np
from rigs import needs

from earmark.kernels.timing import RATE
from earmark.models.events.encoding.views import CALIBRATORS, Views
from earmark.models.events.listening.calibrators import read_calibrators
from earmark.store.sounds.recordings import write_wav

needs.torch()

BARRED = """absent.wav,crow,base-train,x,CC-BY-NC,c,page-3
absent.wav,dog,novel,y,CC0,d,page-4
"""
OPEN = """file,type,family,seconds,licence,author,url
bell.wav,sound,pack/bell,3,CC0,b,page-2
tune.wav,music,pack/tune,3,CC0,b,page-2
tune.wav,speech,pack/talker,3,CC0,b,page-2
"""


def make_data(data):
    rows = [f"{k}.wav,crow,base-train,{k},CC-BY,a,page-1\n" for k in range(8)]
    for k in range(8):
        write_wav(data / f"esc50/{k}.wav", sounds.take(sounds.beeps(700 + 90 * k), k))
    (data / "esc50/index.csv").write_text("file,class,split,source,licence,author,url\n" + "".join(rows) + BARRED)
    write_wav(data / "open/bell.wav", sounds.take(sounds.doorbell()))
    write_wav(data / "open/tune.wav", sounds.take(sounds.tune()[: 2 * RATE]))
    (data / "open/index.csv").write_text(OPEN)
    write_wav(data / "ambience/train/hiss.ogg", sounds.hiss(6 * RATE, np.random.default_rng(0), -30))
    (data / "yamnet").mkdir()
    (data / "yamnet/yamnet.tflite").symlink_to(needs.yamnet())


def test_they_train_resume_and_export_from_the_open_clips_alone(tmp_path):
    data, run, folder = tmp_path / "data", tmp_path / "run", tmp_path / "encoder"
    make_data(data)

    def make(module, *options):
        command = [sys.executable, "-m", f"earmark.training.{module}", data, run, folder, *options]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "step 2:" in make("builtin", "--families=32", "--steps=2")
    assert "step" not in make("builtin", "--families=32", "--steps=2")
    assert (folder / "CREDITS.csv").read_text() == "author,licence,url\na,CC-BY,page-1\nb,CC0,page-2\n"
    views = Views([folder])
    model = sounds.teach(sounds.take(sounds.beeps(2200)), views=views)
    assert sounds.count(model, [sounds.beeps(2200)] * 4, views) >= 3

    report = make("calibration", "--households=2", "--distractors=8", "--steps=100").splitlines()
    recalls = [float(line.split()[1]) for line in report if line.startswith("  all")]
    assert len(recalls) == 3
    assert min(recalls[:2]) > 0  # above every false alarm, with an encoder of two steps
    assert all(np.isfinite(layer).all() for layer in read_calibrators(folder / CALIBRATORS).second.layers)
