"""The scene paper's experiment: tell four scenes apart, taught from one to five clips each.

TRAIN and TEST are TUT Acoustic Scenes folders as they unzip (meta.txt, audio/), or .npz files that hold
log_mel_code (clip, frame, 60 bands; natural log of power = code / 7 - 20), scene and recording.
With no TEST, it tests on TRAIN's clips from other recordings than the taught ones.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
from helpers.scene_clips import read_clips
from helpers.scene_systems import SYSTEMS
from rich.console import Console
from rich.progress import track

from earmark.errors import EarmarkError

N_SCENES, MOST_SHOTS = 4, 5
USUAL_MODELS = "paper_hsmm,dtw_nn,default"


def draw(train, test, rng):
    """(N_SCENES, MOST_SHOTS) clips of TRAIN. Fewer shots take the first of them."""
    names, counts = np.unique(train.scenes, return_counts=True)
    usable = np.intersect1d(names[counts >= MOST_SHOTS], test.scenes)
    if len(usable) < N_SCENES:
        raise EarmarkError(f"It takes {N_SCENES} scenes with {MOST_SHOTS} clips each, and clips of them to test on.")
    scenes = rng.choice(usable, N_SCENES, replace=False)
    return np.array([rng.choice(np.flatnonzero(train.scenes == scene), MOST_SHOTS, replace=False) for scene in scenes])


def tested_on(train, test, taught):
    wanted = np.isin(test.scenes, train.scenes[taught])
    if test is train:
        wanted &= ~np.isin(train.recordings, train.recordings[taught])
    if not wanted.any():
        raise EarmarkError("Every recording of these scenes was taught. Give a TEST, or more recordings.")
    return np.flatnonzero(wanted)


def accuracies(system, train, test, shots, repeats, seed):
    """{shots: one accuracy a repeat}. Every system meets the same draws."""
    found = {count: [] for count in shots}
    console = Console(stderr=True)
    for repeat in track(range(repeats), system.name, console=console, transient=True, disable=not console.is_terminal):
        drawn = draw(train, test, np.random.default_rng([seed, repeat]))
        scenes = train.scenes[drawn[:, 0]]
        classify = system.prepare(scenes)
        for count in shots:
            tests = tested_on(train, test, drawn[:, :count])
            found[count].append(np.mean(scenes[classify(drawn[:, :count], tests)] == test.scenes[tests]))
    return found


def plot(results, path):
    from matplotlib.figure import Figure

    figure = Figure((6, 3.8), layout="constrained")
    axes = figure.subplots()
    for k, (name, found) in enumerate(results.items()):
        runs = np.array(list(found.values()))
        beside = np.array(list(found)) + 0.06 * (k - (len(results) - 1) / 2)
        axes.errorbar(beside, runs.mean(1), runs.std(1), marker="os^v"[k], capsize=3, label=name)
    axes.axhline(1 / N_SCENES, color="grey", linestyle=":", label="chance")
    axes.set(xlabel="Clips taught for each scene", ylabel="Accuracy ± 1 standard deviation", ylim=(0.2, 1))
    axes.set_xticks(range(1, MOST_SHOTS + 1))
    axes.legend(loc="lower right", ncols=2, bbox_to_anchor=(1, 0.07))
    figure.savefig(path, dpi=110)


def some_of(allowed):
    def parse(text):
        names, wanted = {str(item): item for item in allowed}, [part.strip() for part in text.split(",")]
        if not set(wanted) <= set(names):
            raise argparse.ArgumentTypeError(f"choose from {','.join(names)}")
        return [names[name] for name in dict.fromkeys(wanted)]

    return parse


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train", metavar="TRAIN", type=Path)
    parser.add_argument("test", metavar="TEST", type=Path, nargs="?")
    parser.add_argument("--models", type=some_of(SYSTEMS), default=USUAL_MODELS, help=f"of {','.join(SYSTEMS)}")
    parser.add_argument("--shots", type=some_of(range(1, MOST_SHOTS + 1)), default="1,2,3,4,5")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true", help="print the mean accuracies, and the table to stderr")
    parser.add_argument("--figure", type=Path, help="draw the paper's figure to this image file")
    options = parser.parse_args()
    if options.repeats < 1 or options.seed < 0:
        parser.error("--repeats must be 1 or more, and --seed 0 or more")
    return options


def main():
    options = parse_options()
    train = read_clips(options.train)
    test = read_clips(options.test) if options.test else train
    results, table = {}, sys.stderr if options.json else sys.stdout
    print(f"{'clips taught':<16}" + "".join(f"{count:>15}" for count in options.shots), file=table)
    for name in options.models:
        found = accuracies(SYSTEMS[name](train, test), train, test, options.shots, options.repeats, options.seed)
        cells = "".join(f"{np.mean(runs):>7.3f} ± {np.std(runs):.3f}" for runs in found.values())
        print(f"{name:<16}{cells}", file=table, flush=True)
        results[name] = found
    if options.json:
        print(
            json.dumps({name: {n: round(np.mean(r), 4) for n, r in found.items()} for name, found in results.items()})
        )
    if options.figure:
        plot(results, options.figure)


if __name__ == "__main__":
    try:
        main()
    except EarmarkError as error:
        sys.exit(str(error))
