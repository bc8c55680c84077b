"""Measure the household labels on clips that they did not learn from, and write the figures that earmark shows.

All the labels listen together. The clips are played in turn, in made-up rooms, 5 to 25 dB above real room noise, and
each is a chance of a false alarm for the other labels. The two alarms and appliances' beeps are synthesised, and count
only for the alarms' labels.
"""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from helpers import yamnet_peer
from helpers.soundscape import BEDS, RATE, House, Span, at_level, read, trim
from helpers.yamnet_listener import Yamnet

from earmark.kernels.timing import HOP, TICK
from earmark.models.decisions import EventStart
from earmark.models.events.audioset import CO_ALARM, HOUSEHOLD, SMOKE_ALARM
from earmark.models.events.encoding.views import Views
from earmark.models.events.learning.fitting import fit_event
from earmark.models.events.model import ClassSettings
from earmark.models.events.offers import FIGURES, starter_set
from earmark.models.model_set import ModelSet
from earmark.models.pipeline import Pipeline

_SINK = "tap_water_running handwashing utensil_cleaning bottle_filling clean-dishes"
# For each label, the kinds of clip that are its sound, and those that may hold it and are not judged.
KINDS = {
    SMOKE_ALARM: ("three_pulses", ""),
    CO_ALARM: ("four_pulses", ""),
    "Baby cry, infant cry": ("crying_baby cry", ""),
    "Dog": ("dog", ""),
    "Doorbell": ("doorbell", ""),
    "Knock": ("door_wood_knock", ""),
    "Glass": ("glass", ""),
    "Telephone bell ringing": ("phone", "clock_alarm"),
    "Alarm clock": ("clock_alarm", "phone microwave washer"),
    "Water tap, faucet": ("tap_water_running handwashing", f"{_SINK} toilet_flush flush water_drops brushing_teeth"),
    "Drip": ("water_drops", _SINK),
    "Toilet flush": ("toilet_flush flush", ""),
    "Cough": ("coughing cough", ""),
    "Laughter": ("laughing", "_talk"),
    "Speech": ("speech", "_talk laughing cry"),
    "Music": ("music", "_talk phone doorbell"),
    "Vacuum cleaner": ("vacuum_cleaner", ""),
    "Blender": ("blender", "juicer"),
    "Dishes, pots, and pans": ("cutlery plates", _SINK),
    "Slam": ("doorslam", "cupboard fridge drawer door_wood_creaks"),
    "Keys jangling": ("keysDrop", ""),
    "Walk, footsteps": ("footsteps", ""),
    "Clapping": ("clapping", ""),
    "Typing": ("keyboard_typing", ""),
    "Toothbrush": ("brushing_teeth", ""),
    "Vehicle horn, car horn, honking": ("car_horn", "train"),
    "Siren": ("siren", ""),
    "Bird": ("chirping_birds", "crow hen insects frog crickets"),
    "Rain": ("rain", "thunderstorm"),
    "Thunder": ("thunderstorm", ""),
}
OPEN_CLIPS = {"glass": "glass*break*", "doorbell": "doorbell*", "siren": "*police*siren*"}  # training leaves these out
_SYNTHESISED = "three_pulses", "four_pulses", "beeps"
_N_ALARMS, _MOST_OF_A_FOLDER, _LONGEST = 20, 20, 7 * RATE


def pulses(hz: float, count: int, period_s: float, pause_s: float, groups: int) -> np.ndarray:
    t = np.arange(int(period_s / 2 * RATE)) / RATE
    pulse = sum(np.sin(2 * np.pi * k * hz * t) / k for k in (1, 3, 5) if k * hz < RATE / 2)
    group = np.tile(np.pad(pulse * np.minimum(1, 250 * np.minimum(t, t[-1] - t)), (0, len(t))), count)
    return trim(np.tile(np.pad(group, (0, int(pause_s * RATE) - len(t))), groups).astype("float32"))


def clips(house: House) -> Iterator[tuple[str, np.ndarray]]:
    data, rng = house.data, house.rng
    yield from ((row["class"], house.clip(row)) for row in house.clips if row["split"] != "base-train")
    folders = [*data.glob("office/*"), *data.glob("homes/*/[!_]*/"), *data.glob("sink/*"), data / "homes/_talk"]
    for folder in sorted(folder for folder in folders if folder.name != "silence"):
        yield from ((folder.name, trim(read(file))[:_LONGEST]) for file in sorted(folder.iterdir())[:_MOST_OF_A_FOLDER])
    for kind, pattern in OPEN_CLIPS.items():
        yield from ((kind, trim(read(file))[:_LONGEST]) for file in sorted(data.glob(f"open/berklee/{pattern}")))
    for kind, count in (("speech", 4), ("music", 1)):
        for x in map(read, sorted((data / "tv" / kind).iterdir())):
            yield from ((kind, x[first:][: 5 * RATE]) for first in rng.integers(len(x) - 5 * RATE, size=count))
    for k in range(_N_ALARMS):
        hz, tempo = 520 if k % 5 == 0 else rng.uniform(2700, 4000), rng.uniform(0.92, 1.08)
        yield "three_pulses", pulses(hz, 3, tempo, 1.5 * tempo, 3)
        yield "four_pulses", pulses(hz, 4, 0.2 * tempo, 5 * tempo, 3)
        yield "beeps", pulses(rng.uniform(2000, 4200), 1 + k % 5, rng.uniform(0.3, 1.1), 1, 1)


def listen(models: ModelSet, audio: np.ndarray) -> tuple[list[EventStart], np.ndarray]:
    """The starts, and each hop's confidences."""
    pipeline, starts, confidences = Pipeline(models), [], []
    for first in range(0, len(audio) - TICK, 16 * TICK):
        starts += [one for one in pipeline.push(audio[first : first + 16 * TICK]) if isinstance(one, EventStart)]
        confidences.append(pipeline.confidences)
    return starts, np.concatenate(confidences)


def figures(label: str, spans: list[Span], times_s: np.ndarray, confidences: np.ndarray) -> dict[str, object]:
    """`times_s` are those of the label's starts. Each clip counts once, with the pause before it."""
    is_synthesised = KINDS[label][0] in _SYNTHESISED
    kinds, edges_s = np.array([span.name for span in spans]), np.array([0] + [span.end_s + 1 for span in spans[:-1]])
    is_own, is_unjudged = (np.isin(kinds, names.split()) for names in KINDS[label])
    is_other = ~is_own & ~is_unjudged & (is_synthesised | ~np.isin(kinds, _SYNTHESISED))
    has_start = np.isin(np.arange(len(spans)), np.searchsorted(edges_s, times_s, "right") - 1)
    peaks = np.maximum.reduceat(confidences, ((edges_s + 0.5) * RATE / HOP).astype(int))
    peaks[~has_start] = peaks[~has_start].clip(max=0.499)  # an event may still be open from the clip before
    hours = np.diff(edges_s, append=spans[-1].end_s)[is_other].sum() / 3600
    return {
        "n_clips": int(is_own.sum()),
        "is_synthesised": is_synthesised,
        "found": round(float(has_start[is_own].mean()), 2),
        "false_alarms_per_hour": round(float(has_start[is_other].sum() / hours), 1),
        "found_at_one_false_alarm": round(float((peaks[is_own] > np.sort(peaks[is_other])[-1 - int(hours)]).mean()), 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=FIGURES)
    args = parser.parse_args()
    house, views = House(args.data, args.seed), Views(["builtin"], args.data / yamnet_peer.MODEL)
    events = {label: ClassSettings(fit_event([], [], [], views, [label])) for label in HOUSEHOLD}
    models = ModelSet(events=events, views=views)
    audio, spans = house.stream(house.shuffled(list(clips(house))))
    starts, confidences = listen(models, audio)
    table = {}
    for label in KINDS:
        times_s = np.array([start.at_sample / RATE for start in starts if start.name == label])
        table[label] = figures(label, spans, times_s, confidences[:, list(events).index(label)])
        print(f"{label:32}", *table[label].values(), sep="\t")
    args.out.write_text(
        "{\n" + ",\n".join(f" {json.dumps(k)}: {json.dumps(row)}" for k, row in table.items()) + "\n}\n"
    )
    peer = Yamnet(args.data / yamnet_peer.MODEL).inference_cpu_per_audio_second()
    starters = ModelSet(events={one.label: events[one.label] for one in starter_set()}, views=views)
    for name in BEDS:
        room, began = np.resize(at_level(house.place(name), -45), 300 * RATE), time.process_time()
        starts, _ = listen(starters, room)
        cpu = (time.process_time() - began) * RATE / len(room)
        print(f"Starter set, {name}: {cpu / peer:.2f} of YAMNet's CPU; starts: {[start.name for start in starts]}")


if __name__ == "__main__":
    main()
