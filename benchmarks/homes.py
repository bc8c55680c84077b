"""Score the installed `earmark` on people's own recordings, with no simulated room.

Each folder of DATA/homes is one home, and each folder in it a class. A class's first three clips are its takes (fewer
if that would leave no other), and the rest are tests. Takes, tests, the home's untaught sounds (_other) and real talk
(DATA/homes/_talk) are played in turn at their own level, over the home's own noise. An empty minute follows.

own_takes    the share of the taught takes that are heard again, in that stream and as the files that they are
found        the share of the tests that are heard
wrong_names  the share of all of a home's clips on which another class starts
talk         false alarms per class and hour of talk
stuck_s      the seconds for which events go on after their sound, beyond the first four
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from helpers import processes, yamnet_peer
from helpers.soundscape import (
    RATE,
    House,
    Span,
    at_level,
    frame_power,
    read,
    rumble,
    shaped_noise,
    write,
    write_config,
)

TAKES = 3
GAP_S = 7
EARLY_S, LATE_S = 1, 1.5  # how far outside a clip a start may lie
OVERHANG_S = 4
OTHER, TALK = "_other", "_talk"

Spans = dict[str, list[Span]]  # by role: take, test, other and talk


def dbfs(power: float) -> float:
    return 10 * np.log10(power + 1e-12)


def loud_dbfs(x: np.ndarray) -> float:
    return dbfs(np.quantile(frame_power(x), 0.9))


def room_noise(clips: list[np.ndarray], samples: int, rng: np.random.Generator) -> np.ndarray:
    """Noise like the home's quietest moments; or, where its clips have no pause, a faint rumble."""
    frames = np.concatenate([x[: len(x) // 1024 * 1024].reshape(-1, 1024) for x in clips])
    power = (frames**2).mean(1)
    frames, power = frames[power > 1e-10], power[power > 1e-10]
    quiet = power <= np.quantile(power, 0.05)
    level, ceiling = dbfs(power[quiet].mean()), min(map(loud_dbfs, clips)) - 15
    bins = np.fft.rfftfreq(1024, 1 / RATE)
    shape = np.abs(np.fft.rfft(frames[quiet] * np.hanning(1024))).mean(0) if level < ceiling else rumble(bins)
    noise = shaped_noise(30 * RATE, lambda hz: np.interp(hz, bins, shape), rng)
    return np.resize(at_level(noise, max(-80, min(level, ceiling))), samples).astype("float32")


def teach(home: Path, folder: Path, shots: int, **config: object) -> list[tuple[str, str, np.ndarray]]:
    """Write the takes and the config. Returns the role, the class and the audio of each clip."""
    clips, events = [], {}
    for source in sorted(home.iterdir()):
        files, name = sorted(source.iterdir()), f"the_{source.name}"
        if source.name == OTHER:
            clips += [("other", "", read(file)) for file in files]
            continue
        n_takes = max(1, min(TAKES, len(files) - 1))
        for file in files[: min(shots, n_takes)]:
            write(folder / f"sounds/{name}/{file.stem}.wav", x := read(file))
            clips.append(("take", name, x))
        clips += [("test", name, read(file)) for file in files[n_takes:]]
        events[name] = {"examples": [f"sounds/{name}"]}
    write_config(folder, events=events, **config)
    return clips


def render(home: Path, folder: Path, shots: int, **config: object) -> Spans:
    rng, clips = np.random.default_rng(0), teach(home, folder, shots, **config)
    own = [x for *_, x in clips]
    talk_dbfs = np.median(list(map(loud_dbfs, own))) - 3
    clips += [("talk", "", at_level(read(file), talk_dbfs)) for file in sorted((home.parent / TALK).iterdir())]
    parts, spans, now = [], {role: [] for role in ("take", "test", "other", "talk")}, 0
    for role, name, x in (clips[k] for k in rng.permutation(len(clips))):
        gap = int((GAP_S + rng.random()) * RATE)
        spans[role].append(Span(name, (now + gap) / RATE, (now + gap + len(x)) / RATE))
        fades = np.minimum(1, np.minimum(np.arange(len(x)), np.arange(len(x))[::-1]) / 160)
        parts += [np.zeros(gap, "float32"), x * fades]
        now += gap + len(x)
    stream = np.concatenate([*parts, np.zeros(60 * RATE, "float32")])
    write(folder / "stream.wav", stream + room_noise(own, len(stream), rng))
    return spans


def during(span: Span, at_s: float | np.ndarray, late_s: float = LATE_S) -> bool | np.ndarray:
    return (span.start_s - EARLY_S <= at_s) & (at_s <= span.end_s + late_s)


def count_outcomes(folder: Path, spans: Spans, earmark: str) -> Counter:
    stream, takes = folder / "stream.wav", sorted(folder.glob("sounds/*/*.wav"))
    messages, _ = processes.decisions(folder / "config.yaml", stream, *takes, earmark=earmark)
    heard_in_files = {(Path(m["file"]), m["name"]) for m in messages}
    events = [m for m in messages if Path(m["file"]) == stream]
    clips = spans["take"] + spans["test"] + spans["other"]

    def names(span: Span) -> set[str]:
        return {m["name"] for m in events if m["state"] == "start" and during(span, m["offset_s"])}

    def n_found(role: str) -> int:
        return sum(span.name in names(span) for span in spans[role])

    ends = [m for m in events if m["state"] == "end"]
    open_at = [at_s for m in ends for at_s in np.arange(m["offset_s"] - m["duration_s"], m["offset_s"])]
    return Counter(
        takes=2 * len(takes),
        own_takes=n_found("take") + sum((take, take.parent.name) in heard_in_files for take in takes),
        tests=len(spans["test"]),
        found=n_found("test"),
        clips=len(clips),
        wrong_names=sum(bool(names(span) - {span.name}) for span in clips),
        talk_hours=len({take.parent for take in takes}) * sum(s.end_s - s.start_s for s in spans["talk"]) / 3600,
        talk=sum(len(names(span)) for span in spans["talk"]),
        stuck_s=sum(not any(during(s, at_s, OVERHANG_S) for s in clips + spans["talk"]) for at_s in open_at),
    )


def peer_trials(data: Path, folder: Path, spans: Spans) -> tuple[list[float], list[float]]:
    """YAMNet's score for each test, and its highest score for a wrong class on each clip."""
    scores, times = yamnet_peer.scores(House(data, 0), folder)
    played = [span for role in spans.values() for span in role]
    peaks = {span: {name: scores[name][during(span, times)].max() for name in scores} for span in played}
    wrong = [max((peaks[span][name] for name in scores if name != span.name), default=-np.inf) for span in played]
    return [peaks[span][span.name] for span in spans["test"]], wrong


def rates(counts: Counter) -> dict[str, float]:
    totals = {"own_takes": "takes", "found": "tests", "wrong_names": "clips", "talk": "talk_hours"}
    shares = {key: round(counts[key] / counts[total], 3) for key, total in totals.items() if counts[total]}
    return shares | {"stuck_s": counts["stuck_s"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA", help="the folder of public audio")
    parser.add_argument("homes", nargs="*", metavar="HOME", help="all, if none is named")
    parser.add_argument("--earmark", default=processes.EARMARK, help="the command to score")
    parser.add_argument("--shots", type=int, choices=range(1, TAKES + 1), default=TAKES, help="takes of each class")
    parser.add_argument("--builtin", action="store_true", help="without YAMNet")
    parser.add_argument("--peer", action="store_true", help="also YAMNet with a trained head, allowed as many mistakes")
    parser.add_argument("--keep", type=Path, help="a new folder that keeps each home's config and stream")
    args = parser.parse_args()
    known = sorted(home.name for home in args.data.glob("homes/*/") if home.name != TALK)
    if not known or set(args.homes) - set(known):
        parser.error(f"the homes in {args.data / 'homes'} are: {', '.join(known) or 'none'}")
    config = {"encoders": "builtin"} if args.builtin else {}
    total, right, wrong = Counter(), [], []
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.homes or known:
            folder = (args.keep or Path(scratch)).resolve() / name
            spans = render(args.data / "homes" / name, folder, args.shots, **config)
            total.update(counts := count_outcomes(folder, spans, args.earmark))
            print(f"{name:10} {json.dumps(rates(counts))}", flush=True)
            if args.peer:
                of_tests, of_wrong_classes = peer_trials(args.data, folder, spans)
                right += of_tests
                wrong += of_wrong_classes
    card = rates(total)
    if args.peer:
        threshold = sorted(wrong, reverse=True)[total["wrong_names"] + total["talk"]]
        card["yamnet_found"] = round(float(np.mean(np.array(right) > threshold)), 3)
    print(f"{'all':10} {json.dumps(card)}")


if __name__ == "__main__":
    main()
