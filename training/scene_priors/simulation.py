"""Simulated households, mixed from real recordings: what the scene priors learn from.

A scene is a few layers of sound, heard on several days. Its `variation` says how much changes between them: from
nothing but the moment, to other recordings of the same kinds in another room. An activity has a few near sources, and
may vary much. A diffuse scene is the sum of many far ones: it varies little, and it resembles other diffuse scenes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import soxr
from scipy import fft

from ...kernels.filtering import from_db
from ...kernels.timing import FRAME, HOP, RATE
from .material import Kind, Material

CLIP = 512 * FRAME  # 10.24 s. Filters are circular, so a clip can be looped
CLIP_HOPS = CLIP // HOP
N_SCENES, N_TAUGHT_DAYS, N_DAYS = 8, 4, 6
_LOOK_ALIKES_EVERY = 6  # houses
_FADE = RATE // 50
_MOST_COPIES = 3
_OCTAVES = np.log2(fft.rfftfreq(CLIP, 1 / RATE).clip(40) / 1000).astype(np.float32)
_GRID = np.linspace(-5, 3, 257)
_GRID_INDEX = np.searchsorted(_GRID, _OCTAVES).clip(max=len(_GRID) - 1)

House = list[list[np.ndarray]]  # N_SCENES by N_DAYS clips


@dataclass(frozen=True)
class Layer:
    kind: Kind
    recording: int
    octaves: float  # of change in speed
    n_voices: int  # several copies at once make a crowd, or a shower
    duty: float  # the share of the time that it sounds
    level_db: float


@dataclass(frozen=True)
class Room:
    microphone: np.ndarray  # its frequency response, (CLIP // 2 + 1,)
    noise: np.ndarray  # the background's spectral envelope
    hum: Layer | None
    level_db: float  # of the background


@dataclass(frozen=True)
class Scene:
    layers: list[Layer]  # none, for the empty room
    colour: np.ndarray
    response: np.ndarray  # from its sources to the microphone
    extent: float  # 0 for one point source, 1 for sources all around
    passing: Layer | None  # heard now and then, and never twice the same
    above_db: float  # the background
    variation: float  # 0 to 1
    drift_db: float  # how far its layers' levels drift within a clip


def simulate_houses(material: Material, count: int, rng: np.random.Generator) -> Iterator[House]:
    """The last days share no samples with those that are taught."""
    for k in range(1, count + 1):
        room, invent = invent_room(material, rng), invent_scenes if k % _LOOK_ALIKES_EVERY else invent_look_alikes
        yield [
            [render(*another_day(scene, room, material, rng), day // N_TAUGHT_DAYS, rng) for day in range(N_DAYS)]
            for scene in invent(material, N_SCENES, rng)
        ]


def invent_room(material: Material, rng: np.random.Generator) -> Room:
    microphone = _colour(rng, 3, rng.uniform(-2, 1))
    if rng.random() < 0.1:  # a camera or a lossy codec
        microphone = microphone * from_db(-60 * (np.log2(rng.uniform(3.4, 7.5)) < _OCTAVES))
    hum = _layer(material, rng, (0.5, 0, 0, 0.5), rng.uniform(-20, 0)) if rng.random() < 0.5 else None
    return Room(microphone, _colour(rng, 3, rng.uniform(-6, -1)), hum, rng.normal(-58, 5))


def invent_scenes(material: Material, count: int, rng: np.random.Generator) -> list[Scene]:
    """The scenes of one household. Some share a layer, as a tap and washing up do, and one may be the empty room."""
    shared, share_chance = _layer(material, rng), rng.choice([0, 0.6])
    diffuse_chance, usual_variation = rng.choice([0, 0.3, 1], p=[0.4, 0.3, 0.3]), rng.random()
    scenes = []
    for k in range(count):
        variation = float(np.clip(1.6 * usual_variation - 0.3 + rng.normal(0, 0.2), 0, 1))
        layers = [replace(shared, level_db=rng.uniform(-8, 4))] if rng.random() < share_chance else []
        if k == 0 and diffuse_chance < 1 and rng.random() < 0.7:
            scenes.append(replace(_activity(material, [], variation, rng), layers=[]))
        elif rng.random() < diffuse_chance:
            scenes.append(_diffuse_scene(material, variation / 5, rng))
        else:
            scenes.append(_activity(material, layers, variation, rng))
    return scenes


def invent_look_alikes(material: Material, count: int, rng: np.random.Generator) -> list[Scene]:
    """Hard negatives: diffuse scenes with one colour and one background, most of them full of voices."""
    colour, bed = _colour(rng, 2, rng.uniform(-2.5, 0)), _colour(rng, 2, rng.uniform(-6, -2))
    scenes = []
    for _ in range(count):
        scene = _diffuse_scene(material, rng.uniform(0, 0.1), rng)
        own = replace(scene.layers[0], level_db=rng.uniform(-18, -3))
        layers = [own, Layer([_noise(bed * _colour(rng, 1.5), rng)], 0, 0, 1, 1, rng.uniform(-8, 3))]
        if material.talk and rng.random() < 0.7:
            layers.append(Layer(material.talk, 0, 0, int(rng.integers(4, 14)), 1, rng.uniform(-4, 4)))
        scenes.append(replace(scene, layers=layers, colour=colour * _colour(rng, 1.2)))
    return scenes


def _activity(material: Material, shared: list[Layer], variation: float, rng: np.random.Generator) -> Scene:
    layers = [_layer(material, rng), *shared]
    layers += [_layer(material, rng, level_db=rng.uniform(-15, 0)) for _ in range(rng.integers(3 - len(layers)))]
    extent, above_db, drift_db = rng.uniform(0, 0.8), rng.uniform(6, 35), rng.uniform(0, 1.7) ** 2
    return Scene(layers, _colour(rng, 2), _response(rng, 0.8, extent), extent, None, above_db, variation, drift_db)


def _diffuse_scene(material: Material, variation: float, rng: np.random.Generator) -> Scene:
    layers = [
        replace(
            _layer(material, rng, (0.45, 0.35, 0.2, 0), rng.uniform(-10, 0)), n_voices=int(rng.integers(3, 7)), duty=1
        )
        for _ in range(rng.integers(1, 3))
    ]
    layers.append(Layer([_noise(_colour(rng, 2, rng.uniform(-6, -2)), rng)], 0, 0, 1, 1, rng.uniform(-10, 6)))
    if material.talk and rng.random() < 0.45:
        layers.append(Layer(material.talk, 0, 0, int(rng.integers(4, 14)), 1, rng.uniform(-4, 8)))
    passing = _layer(material, rng, (0.1, 0.5, 0.4, 0), rng.uniform(-10, 3)) if rng.random() < 0.6 else None
    extent, colour = rng.uniform(0.7, 1), _colour(rng, 2, rng.uniform(-2.5, 0))
    response, above_db, drift_db = _response(rng, 2, extent), rng.uniform(12, 35), rng.uniform(0, 1.7) ** 2
    return Scene(layers, colour, response, extent, passing, above_db, variation, drift_db)


def another_day(scene: Scene, room: Room, material: Material, rng: np.random.Generator) -> tuple[Scene, Room]:
    amount = scene.variation * rng.uniform(0.4, 1.2)
    layers = [
        replace(
            layer,
            recording=int(rng.integers(len(layer.kind))) if rng.random() < amount - 0.3 else layer.recording,
            octaves=layer.octaves + rng.normal(0, 0.15 * amount),
            level_db=layer.level_db + rng.normal(0, 0.5 + 4 * amount),
        )
        for layer in scene.layers
    ]
    if rng.random() < 0.1 + 0.3 * amount:  # something else goes on too
        extra = _layer(material, rng, level_db=rng.uniform(-20, -5) - (0 if layers else scene.above_db - 10))
        layers.append(replace(extra, duty=rng.uniform(0.1, 0.5)))
    if scene.passing:
        recording = int(rng.integers(len(scene.passing.kind)))
        layers.append(replace(scene.passing, recording=recording, n_voices=1, duty=rng.uniform(0, 0.7)))
    if moved := rng.random() < amount - 0.4:
        other = invent_room(material, rng)
        room = replace(other, microphone=room.microphone, level_db=room.level_db + rng.normal(0, 4))
    if moved or rng.random() < 1.5 * amount - 0.2:  # from another spot
        scene = replace(scene, response=_response(rng, 0.8, scene.extent))
        room = replace(room, noise=room.noise * _colour(rng, 2 * amount))
    colour = scene.colour * _colour(rng, 0.3 + 3 * amount)
    return replace(scene, layers=layers, colour=colour, above_db=scene.above_db + rng.normal(0, 5 * amount)), room


def render(scene: Scene, room: Room, half: int, rng: np.random.Generator) -> np.ndarray:
    """(CLIP,), from the first or second half of each recording, so that a test shares no samples with an example."""
    noise = rng.standard_normal(2 * len(_OCTAVES), np.float32).view(np.complex64)
    spectrum = _unit(noise * room.noise)
    if room.hum:
        spectrum += _unit(fft.rfft(_play(room.hum, half, 0, rng))) * from_db(room.hum.level_db)
    if scene.layers:
        mixed = sum(_play(layer, half, scene.drift_db, rng) * from_db(layer.level_db) for layer in scene.layers)
        spectrum += fft.rfft(mixed, norm="ortho") * scene.colour * scene.response * from_db(scene.above_db)
    return fft.irfft(spectrum * room.microphone, norm="ortho") * from_db(room.level_db + rng.normal(0, 2))


def _layer(
    material: Material, rng: np.random.Generator, shares: tuple = (0.27, 0.3, 0.33, 0.1), level_db: float = 0
) -> Layer:
    """`shares` are those of ambiences, classes, families and synthetic machines."""
    groups = [material.ambiences, material.classes, material.families, None]
    group = groups[rng.choice(len(groups), p=shares)]
    kind = group[rng.integers(len(group))] if group else _machine(rng)
    if group and group is material.classes and rng.random() < 0.5:  # two machines of one class may be two scenes
        kind = [kind[rng.integers(len(kind))]]
    n_voices = int(rng.choice([1, 2, 5], p=[0.65, 0.15, 0.2]))
    duty = rng.uniform(0.2, 0.8) if group and rng.random() < 0.25 else 1
    return Layer(kind, int(rng.integers(len(kind))), rng.uniform(-0.3, 0.4), n_voices if group else 1, duty, level_db)


def _machine(rng: np.random.Generator) -> Kind:
    """Coloured noise, often with a motor's harmonics and a periodic modulation."""
    gains = _colour(rng, 5, rng.uniform(-6, 2))
    if rng.random() < 0.6:
        harmonics = rng.integers(400, 4000) * np.arange(1, 13)
        gains[harmonics] *= from_db(rng.normal(22, 10, len(harmonics)))
    cycles = np.linspace(0, 2 * np.pi * 2 ** rng.uniform(2, 9), CLIP, dtype=np.float32)
    return [_noise(gains, rng) * (1 + np.float32(rng.choice([0, 0.7]) * rng.random()) * np.sin(cycles))]


def _noise(gains: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    samples = fft.irfft(rng.standard_normal(2 * len(gains), np.float32).view(np.complex64) * gains)
    return samples / samples.std()


def _play(layer: Layer, half: int, drift_db: float, rng: np.random.Generator) -> np.ndarray:
    if layer.n_voices > _MOST_COPIES and len(layer.kind) > 4 * layer.n_voices:  # a crowd of strangers
        voices = [np.array_split(layer.kind[k], 2)[half] for k in rng.integers(len(layer.kind), size=layer.n_voices)]
    else:
        samples = np.array_split(layer.kind[layer.recording], 2)[half]
        samples = samples[rng.integers(max(0, len(samples) - 2 * CLIP) + 1) :][: 2 * CLIP]
        voices = [soxr.resample(samples, RATE * 2**layer.octaves, RATE, "LQ")] * layer.n_voices
    track = sum(_spliced(voice, rng) for voice in voices) / np.float32(np.sqrt(len(voices)))
    n_frames = CLIP // FRAME
    gains = from_db(np.interp(np.linspace(0, 4, n_frames), range(5), rng.normal(0, drift_db, 5)))
    if layer.duty < 1:
        sounding = rng.permutation(10) < round(10 * layer.duty)
        gains *= np.interp(np.linspace(0, 99, n_frames), range(100), sounding.repeat(10))
    return (track.reshape(n_frames, FRAME) * gains[:, None]).ravel()


def _spliced(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(CLIP,) of crossfaded excerpts: a plain loop would have a period and a comb spectrum."""
    track, fade = np.zeros(CLIP + len(samples), np.float32), np.sqrt(np.linspace(0, 1, _FADE, dtype=np.float32))
    start = 0
    while start < CLIP:
        n = int(len(samples) * rng.uniform(0.5, 0.9))
        piece = samples[rng.integers(len(samples) - n) :][:n].copy()
        piece[:_FADE] *= fade
        piece[-_FADE:] *= fade[::-1]
        track[start : start + n] += piece
        start += n - _FADE
    return track[:CLIP]


def _colour(rng: np.random.Generator, spread_db: float, db_per_octave: float = 0) -> np.ndarray:
    """A smooth random frequency response, of unit gain on average over the octaves."""
    gains = from_db(np.interp(_GRID, np.linspace(-5, 3, 11), rng.normal(0, spread_db, 11)) + db_per_octave * _GRID)
    return (gains / np.sqrt(np.square(gains).mean()))[_GRID_INDEX]


def _response(rng: np.random.Generator, longest_s: float, extent: float) -> np.ndarray:
    """A room's frequency response: the direct sound and an exponential tail. Many paths average its peaks away."""
    n = round(RATE * rng.uniform(0.2, 1) * longest_s)
    response = rng.standard_normal(n, np.float32) * from_db(np.linspace(0, -55, n))
    response *= from_db(rng.uniform(-12, 4) + 8 * extent) / np.linalg.norm(response)
    response[rng.integers(8, 200, 4)] += rng.normal(0, 0.15, 4)  # early reflections
    response[0] = 1
    spectrum = fft.rfft(response, CLIP)
    return _unit(spectrum / (abs(spectrum) + np.float32(1e-6)) ** np.float32(extent))


def _unit(spectrum: np.ndarray) -> np.ndarray:
    return spectrum / np.float32(np.linalg.norm(spectrum) / np.sqrt(len(spectrum)) + 1e-20)
