"""The sounds that a simulated household teaches, and those that it must not fire on. All are training data."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from ...audio.level import frame_power
from ...kernels.noise_floor import hop_levels
from ...kernels.pitch import pitch_peaks
from ...kernels.spectrum import power_spectrum
from ...kernels.timing import FRAME, HOP, RATE
from ...models.events.learning.rooms import at_speed
from ..sources import Clip
from ..synthesis import MAKERS, struck, synthesise, tones

TAKES, OCCURRENCES = 5, 6
_FIRST_FAMILY = 2_000_000  # past those of the encoder and the bank
_DEVICES = tones.beeper, tones.beeper, tones.ringer, tones.horn, tones.alarm, struck.chime, struck.chime
_EVERYDAY = [maker for maker in MAKERS if maker not in (*_DEVICES, tones.music)]
_THEME = re.compile("misc|other|weird|_ui$|synth")  # such a family is no one sound
_PACK = re.compile(r"^.*/(kenney_\w+?_audio_|rubberduck_[a-z0-9]+_(sfx100v2_|bfh1_)?|sound_effects_pack_[a-z]+_)?")


@dataclass(frozen=True)
class Target:
    group: str  # device, household or kind
    family: str
    takes: list[np.ndarray]
    occurrences: list[np.ndarray]
    look_alikes: list[np.ndarray] = field(default_factory=list)


@cache
def words(family: str) -> frozenset[str]:
    """Families that share one may be the same kind of sound, so a detection of one for the other is not judged."""
    return frozenset([family, *(word[:4] for word in re.findall("[a-z]{3,}", _PACK.sub("", family)))])


def _trimmed(samples: np.ndarray) -> np.ndarray:
    power = frame_power(samples)
    loud = np.flatnonzero(power >= power.max() / 1000)
    return samples[loud[0] * FRAME : (loud[-1] + 1) * FRAME]


def _takes_in(samples: np.ndarray) -> list[np.ndarray]:
    """Many clips hold several takes, with silence between them."""
    power = frame_power(samples)
    loud = np.flatnonzero(power >= power.max() / 500)
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > 20) + 1)
    clear = (run for run in runs if len(run) > 3 and power[run].max() > power.max() / 30)
    return [samples[run[0] * FRAME : (run[-1] + 3) * FRAME][: 4 * RATE] for run in clear]


def _is_tonal(samples: np.ndarray) -> bool:
    peaks = pitch_peaks(hop_levels(power_spectrum(samples[: 5 * HOP]))[0])
    return len(peaks) > 2 and peaks.mean(0).max() > 0.6


class Sounds:
    def __init__(self, clips: Sequence[Clip]) -> None:
        self.clips: dict[str, list[Clip]] = defaultdict(list)
        kinds: dict[str, list[Clip]] = defaultdict(list)
        objects: dict[str, list[np.ndarray]] = defaultdict(list)
        for clip in clips:
            self.clips[clip.type].append(replace(clip, samples=_trimmed(clip.samples)))
        for clip in self.clips["esc50"]:
            kinds[clip.family].append(clip)
        for clip in self.clips["sound"]:
            objects[clip.family] += _takes_in(clip.samples)
        self._kinds = list(kinds.values())
        self._objects = [
            (family, takes) for family, takes in objects.items() if len(takes) >= 5 and not _THEME.search(family)
        ]
        # A bed with footsteps or bangs in it would put unlabelled sounds into the stream.
        highs, medians = np.transpose(
            [np.quantile(frame_power(one.samples), [0.99, 0.5]) for one in self.clips["ambience"]]
        )
        swings = highs / (medians + 1e-30)
        self.beds = [self.clips["ambience"][k].samples for k in np.argsort(swings)[: 1 + len(swings) * 2 // 3]]
        self._tonal = [clip for clip in self.clips["sound"] if _is_tonal(clip.samples)]

    def targets(self, rng: np.random.Generator) -> list[Target]:
        """Fourteen classes, if there is that much to choose from."""
        objects = [self._objects[int(k)] for k in rng.permutation(len(self._objects))[:4]]
        kinds = rng.permutation(len(self._kinds))[:4].tolist()
        return [
            *(self._device(rng) for _ in range(4)),
            *(_everyday(family, takes, rng) for family, takes in objects),
            *(_synthesised_everyday(rng) for _ in range(2)),
            *(_kind(self._kinds[k], rng) for k in kinds),
        ]

    def distractor(self, rng: np.random.Generator) -> Clip:
        kind = rng.choice(["esc50", "sound", "speech", "music", ""], p=[0.35, 0.38, 0.14, 0.05, 0.08])
        if not self.clips[kind]:
            family = _family(MAKERS, rng)
            return Clip("sound", _maker_name(family), "", synthesise(family, 0))
        clip = self.clips[kind][rng.integers(len(self.clips[kind]))]
        return replace(clip, samples=at_speed(clip.samples[: 5 * RATE], np.exp(rng.normal(0, 0.1))))

    def _device(self, rng: np.random.Generator) -> Target:
        """One and the same sound, which may drift. Its look-alikes are other machines, some the same but for pitch."""
        if self._tonal and rng.random() < 0.3:
            clip = self._tonal[rng.integers(len(self._tonal))]
            name, sound, others = clip.family, clip.samples[: 3 * RATE], []
        else:
            family = _family(_DEVICES, rng)
            name, sound, maker = str(family), synthesise(family, 0), MAKERS[family % len(MAKERS)]
            others = [synthesise(family + k * len(MAKERS), 0) for k in range(1, 7)]
            # Most beepers use one of a few piezo discs, and differ only in rhythm and timbre.
            others[2:] = [_retuned(other, sound, rng) for other in others[2:] if maker is not tones.alarm]
        others += [at_speed(sound, np.exp(rng.choice([-1, 1]) * step)) for step in rng.uniform(0.035, [0.06, 0.1, 0.4])]
        drifts = 1 + rng.uniform(-0.017, 0.017, OCCURRENCES) * (rng.random(OCCURRENCES) < 0.4)
        occurrences = [at_speed(sound, drift) for drift in drifts]
        if rng.random() < 0.6:  # nobody turns it off
            occurrences[0] = _looped(occurrences[0], int(rng.uniform(8, 22) * RATE))
        return Target("device", name, [sound] * TAKES, occurrences, others)


def _family(makers: Sequence[object], rng: np.random.Generator) -> int:
    number = _FIRST_FAMILY + int(rng.integers(100_000))
    return number * len(MAKERS) + MAKERS.index(makers[int(rng.integers(len(makers)))])


def _maker_name(family: int) -> str:
    maker = MAKERS[family % len(MAKERS)]
    return "" if maker in _DEVICES else maker.__name__


def _retuned(sound: np.ndarray, like: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    own, wanted = (np.abs(np.fft.rfft(one, 3 * RATE))[300:].argmax() + 300 for one in (sound, like))
    return at_speed(sound, np.clip(wanted / own, 0.4, 2.5) * np.exp(rng.normal(0, 0.025)))[: 5 * RATE]


def _looped(sound: np.ndarray, n_samples: int) -> np.ndarray:
    return np.resize(sound[FRAME:-FRAME] if len(sound) > RATE else sound, n_samples)


def _everyday(family: str, takes: Sequence[np.ndarray], rng: np.random.Generator) -> Target:
    first, speed = rng.integers(len(takes)), np.exp(rng.normal(0, 0.15))
    near = np.arange(first, first + min(len(takes), TAKES + OCCURRENCES)) % len(takes)  # neighbours are one object
    chosen = [at_speed(takes[k], speed) for k in rng.permutation(near)]
    n_takes = min(TAKES, len(chosen) - 2)
    return Target("household", family, chosen[:n_takes], (chosen[n_takes:] * OCCURRENCES)[:OCCURRENCES])


def _synthesised_everyday(rng: np.random.Generator) -> Target:
    family = _family(_EVERYDAY, rng)
    takes = [synthesise(family, take) for take in range(TAKES + OCCURRENCES)]
    return Target("household", _maker_name(family), takes[:TAKES], takes[TAKES:])


def _kind(clips: Sequence[Clip], rng: np.random.Generator) -> Target:
    shuffled, speed = [clips[k] for k in rng.permutation(len(clips))], np.exp(rng.normal(0, 0.07))
    heard = {clip.source for clip in shuffled[:TAKES]}
    unheard = [clip for clip in shuffled if clip.source not in heard][:OCCURRENCES]
    takes, occurrences = ([at_speed(clip.samples, speed) for clip in some] for some in (shuffled[:TAKES], unheard))
    return Target("kind", clips[0].family, takes, occurrences)
