import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from earmark.store.sounds.recordings import write_wav

TUT = Path(__file__).parents[2] / "benchmarks/tut.py"


def run(*arguments):
    return subprocess.run([sys.executable, TUT, *map(str, arguments)], capture_output=True, text=True, timeout=600)


def pack(path, shapes_by):
    """Six scenes of eight recordings of two clips. Each scene, or each recording, has a spectrum of its own."""
    rng, labels = np.random.default_rng(0), {"scene": np.arange(96) // 16, "recording": np.arange(96) // 2}
    codes = rng.normal(110, 12, (48, 1, 60))[labels[shapes_by]] + rng.normal(0, 4, (96, 120, 60))
    np.savez(path, log_mel_code=codes.astype(np.uint8), **{key: value.astype(str) for key, value in labels.items()})
    return path


def test_every_model_tells_distinct_scenes_apart_and_is_drawn(tmp_path):
    figure = tmp_path / "figure.png"
    result = run(pack(tmp_path / "a.npz", "scene"), "--json", "--shots", "1,5", "--repeats", 1, "--figure", figure)
    assert json.loads(result.stdout) == {name: {"1": 1, "5": 1} for name in ("paper_hsmm", "dtw_nn", "default")}
    assert figure.read_bytes().startswith(b"\x89PNG")


def test_taught_recordings_are_left_out_unless_there_is_a_test_set(tmp_path):
    path, options = (
        pack(tmp_path / "a.npz", "recording"),
        ("--json", "--models", "dtw_nn", "--shots", 5, "--repeats", 6),
    )
    alone, with_test = (json.loads(run(*paths, *options).stdout)["dtw_nn"]["5"] for paths in ([path], [path, path]))
    assert alone < 0.35 < 0.55 < with_test


@pytest.mark.parametrize("third_column", ["", "\ta{scene}{k}"], ids=["2016", "2017"])
def test_it_reads_a_folder_as_it_unzips(tmp_path, third_column):
    rng, lines = np.random.default_rng(0), []
    for scene, k in np.ndindex(4, 6):
        tone = 0.1 * np.sin(np.arange(8000) * (scene + 1) / 3)
        write_wav(tmp_path / f"audio/a{scene}{k}_0_10.wav", (tone + rng.normal(0, 0.01, 8000)).astype(np.float32))
        lines.append(f"audio/a{scene}{k}_0_10.wav\tplace {scene}{third_column.format(scene=scene, k=k)}\r\n")
    (tmp_path / "meta.txt").write_text("".join(lines))
    assert json.loads(run(tmp_path, "--json", "--models", "dtw_nn", "--shots", 1).stdout) == {"dtw_nn": {"1": 1}}


def test_a_wrong_path_gets_one_message(tmp_path):
    result = run(tmp_path)
    assert result.returncode == 1
    assert "meta.txt" in result.stderr
    assert "Traceback" not in result.stderr
