"""Measure what earmark gains by asking. Prints one JSON object: the mean over the seeds.

Nine sounds are taught, and `earmark review --from` is given half an hour of a house. Each class's first ten questions
get true answers. A second half hour, made of other recordings, is scored without and with those answers.

The first half hour also holds three untaught machines, eight times each. A machine counts as `suggested` if one of the
first five new sounds holds four or more of its occurrences, and is at least four fifths that machine.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from helpers import processes
from helpers.soundscape import RATE, House, Span, read, write, write_config
from scorecard import match, mean_card, run, starts

N_ANSWERS = 10  # for each class
N_FIRST = 6  # occurrences of each class in the first half hour
N_MACHINES, N_REPEATS, N_SUGGESTIONS = 3, 8, 5
BEFORE_S, AFTER_S, LONGEST_S = 1.5, 1.0, 10.0  # of an answer's clip


def list_recordings(folder: Path) -> None:
    events = {takes.name: {"examples": [f"sounds/{takes.name}"]} for takes in sorted(folder.glob("sounds/*"))}
    for counter_examples in folder.glob("wrong/*"):
        events[counter_examples.name]["counter_examples"] = [f"wrong/{counter_examples.name}"]
    write_config(folder, events=events, background=["background"])


def render(house: House, folder: Path, shots: int) -> tuple[list[Span], list[Span]]:
    """Write the takes, first.wav and second.wav. Returns what those two hold."""
    targets, _ = house.targets(shots)
    devices = house.shuffled([name for name in targets if name.startswith("device")])
    distractors = [(None, x) for x in house.shuffled(house.distractors())]
    machines = [(name, targets[name][1][0]) for name in devices[:N_MACHINES]]
    first, second = distractors[::2] + machines * N_REPEATS, distractors[1::2]
    for name, (takes, tests) in targets.items():
        if name not in devices:
            for k, x in enumerate(takes):
                write(folder / f"sounds/{name}/{k}.wav", house.example(x))
            first += [(name, x) for x in tests[:N_FIRST]]
            second += [(name, x) for x in tests[N_FIRST:]]
    for k in range(8):
        write(folder / f"background/{k}.wav", house.bed(15 * RATE, -48, enrolment=True))
    list_recordings(folder)
    spans = []
    for file, sounds in (("first.wav", first), ("second.wav", second)):
        audio, truth = house.stream(house.shuffled(sounds))
        write(folder / file, audio)
        spans.append(truth)
    return spans[0], spans[1]


def name_at(spans: list[Span], start_s: float, end_s: float) -> str | None:
    return next((span.name for span in spans if start_s < span.end_s and span.start_s < end_s), None)


def ask(earmark: str, folder: Path) -> list[dict]:
    command = [earmark, "review", "-c", str(folder / "config.yaml"), "--json", "--from", str(folder / "first.wav")]
    return [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines()]


def save_answers(checks: list[dict], spans: list[Span], folder: Path) -> None:
    audio, n_answered = read(folder / "first.wav"), Counter[str]()
    for k, check in enumerate(checks):
        name, start_s, end_s = check["name"], check["start_s"], check["end_s"]
        n_answered[name] += 1
        if n_answered[name] <= N_ANSWERS:
            first_s, stop_s = max(0, start_s - BEFORE_S), min(end_s + AFTER_S, start_s + LONGEST_S)
            kind = "sounds" if name_at(spans, start_s, end_s) == name else "wrong"
            write(folder / kind / name / f"answer-{k}.wav", audio[int(first_s * RATE) : int(stop_s * RATE)])
    list_recordings(folder)


def share_suggested(new_sounds: list[dict], spans: list[Span]) -> float:
    machines = set()
    for times in (one["times"] for one in new_sounds[:N_SUGGESTIONS]):
        ((name, count),) = Counter(name_at(spans, *span) for span in times).most_common(1)
        if name and name.startswith("device") and count >= max(N_REPEATS / 2, 0.8 * len(times)):
            machines.add(name)
    return len(machines) / N_MACHINES


def score(earmark: str, folder: Path, spans: list[Span], prefix: str) -> dict[str, float]:
    names = {span.name for span in spans}
    found, false_alarms, _ = match(starts(run(earmark, folder, "second.wav")[0], names), spans)
    class_hours = len(names) * len(read(folder / "second.wav")) / RATE / 3600
    card = {
        f"{prefix}.{group}": float(np.mean([span in found for span in spans if span.name.startswith(group)]))
        for group in ("household", "kind")
    }
    return card | {f"{prefix}.false_alarms_per_class_hour": false_alarms / class_hours}


def score_week(house: House, folder: Path, earmark: str, shots: int) -> dict[str, float]:
    first, second = render(house, folder, shots)
    before, questions = score(earmark, folder, second, "before"), ask(earmark, folder)
    checks, new_sounds = ([one for one in questions if one["kind"] == kind] for kind in ("check", "new"))
    save_answers(checks, first, folder)
    return before | score(earmark, folder, second, "after") | {"suggested": share_suggested(new_sounds, first)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA", help="the folder of public audio")
    parser.add_argument("--earmark", default=processes.EARMARK, help="the command to score")
    parser.add_argument("--seeds", type=int, nargs="+", default=(0, 1, 2))
    parser.add_argument("--shots", type=int, choices=range(1, 6), default=1, help="takes of each class")
    parser.add_argument("--keep", type=Path, help="a new folder that keeps each seed's audio and config")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (args.keep or Path(scratch)).resolve()
        root.mkdir(parents=True, exist_ok=not args.keep)
        houses = (House(args.data.resolve(), seed) for seed in args.seeds)
        cards = [score_week(house, root / str(house.seed), args.earmark, args.shots) for house in houses]
    print(json.dumps(mean_card(cards), indent=1))


if __name__ == "__main__":
    main()
