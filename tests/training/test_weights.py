"""`make weights`, on a tiny made-up data folder."""

import shutil
import subprocess
import sys

import event_sounds as sounds
import numpy as np
from rigs import needs

from earmark.kernels.timing import RATE
from earmark.models.events.encoding.manifest import BUILTIN
from earmark.models.events.encoding.views import Views
from earmark.store.sounds.recordings import write_wav

needs.torch()

NOT_WEIGHTS = {"labels.txt", "label-figures.json"}
BARRED = """absent.wav,crow,base-train,x,CC-BY-NC,c,page-3
absent.wav,dog,novel,y,CC0,d,page-4
"""
OPEN = """file,type,family,seconds,licence,author,url
bell.wav,sound,pack/bell,3,CC0,b,page-2
bell.wav,sound,pack/wood_hit,3,CC0,b,page-2
tune.wav,music,pack/tune,3,CC0,b,page-2
tune.wav,speech,pack/talker,3,CC0,b,page-2
phrases/word.wav,speech,pack/word,3,CC0,b,page-2
"""


def make_data(data):
    rows = [f"{k}.wav,crow,base-train,{k},CC-BY,a,page-1\n" for k in range(8)]
    for k in range(8):
        write_wav(data / f"esc50/{k}.wav", sounds.take(sounds.beeps(700 + 90 * k), k))
    (data / "esc50/index.csv").write_text("file,class,split,source,licence,author,url\n" + "".join(rows) + BARRED)
    write_wav(data / "open/bell.wav", sounds.take(sounds.doorbell()))
    write_wav(data / "open/tune.wav", sounds.take(sounds.tune()[: 2 * RATE]))
    write_wav(data / "open/phrases/word.wav", sounds.take(sounds.chirp()))
    (data / "open/index.csv").write_text(OPEN)
    write_wav(data / "ambience/train/hiss.ogg", sounds.hiss(6 * RATE, np.random.default_rng(0), -30))
    write_wav(
        data / "rooms/hall.wav", sounds.hiss(RATE // 4, np.random.default_rng(0), -20) * np.logspace(0, -3, RATE // 4)
    )
    (data / "rooms/index.csv").write_text("file,licence,url\nhall.wav,MIT,https://example.org/c/rooms\n")
    (data / "yamnet").mkdir()
    (data / "yamnet/yamnet.tflite").symlink_to(needs.yamnet())


def test_it_makes_every_weight_from_the_open_clips_alone_resumes_and_replaces_nothing_until_the_end(tmp_path):
    data, run, folder = tmp_path / "data", tmp_path / "run", tmp_path / "weights"
    make_data(data)
    sizes = {"steps": 2, "families": 36, "takes": 8, "households": 1, "distractors": 8, "houses": 2, "plays": 4}

    def make():
        command = [sys.executable, "-m", "earmark.training.weights", data, run, "--out", folder]
        options = [word for name, size in sizes.items() for word in ("--size", name, str(size))]
        return subprocess.run([*command, *options], capture_output=True, text=True)

    first = make()
    assert first.returncode == 0, first.stderr
    assert {file.name for file in folder.iterdir()} == {file.name for file in BUILTIN.iterdir()} - NOT_WEIGHTS
    credits = "author,licence,url\na,CC-BY,page-1\nb,CC0,page-2\nc,MIT,https://example.org/c/rooms\n"
    assert (folder / "CREDITS.csv").read_text() == credits
    views = Views(["builtin"], builtin=folder)
    take = sounds.take(sounds.beeps(2200))
    assert len(sounds.hear(take, views, sound=sounds.teach(take, views=views))[0]) == 1

    shutil.rmtree(folder)
    shutil.rmtree(next(run.glob("credits-*")))
    (data / "open/index.csv").rename(data / "index.csv")
    assert make().returncode != 0
    assert not folder.exists()
    (data / "index.csv").rename(data / "open/index.csv")
    assert make().stdout == "Making the credits.\n"
    assert (folder / "bert.onnx").exists()
