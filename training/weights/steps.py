"""The steps of a rebuild, in order. Each reads the weights of those before it from the draft, and adds its own."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import msgspec
import numpy as np
from rich.progress import track

from ...models.events.encoding.manifest import BANK, MANIFEST, TAKE_MASK
from ...models.events.encoding.views import RULE, TALK, YAMNET_BANK, YAMNET_WHITENING, Views
from ...models.events.encoding.yamnet import Yamnet
from ...models.events.learning import take_mask
from ...models.events.listening.label_heads import LABEL_HEADS
from ...models.scenes import priors
from ..acoustics import Acoustics, measured_rooms
from ..builtin import banks
from ..labels import build_labels
from ..rule.fit import FIRST_GUESS, Trials, fit_rule
from ..rule.households import simulate
from ..rule.sounds import Sounds
from ..scene_priors import recipe
from ..scene_priors.material import read_material
from ..sources import Clip, held_out_families, recorded_clips, remembered, write_credits, yamnet_file

CREDITS = "CREDITS.csv"
_BANKS, _FOR_THE_RULE = (BANK, YAMNET_BANK, TALK), "for-the-rule-"
_BEDS = "ambience", "music"  # they only lie under other sounds


@dataclass(frozen=True)
class Sizes:
    steps: int = 39_000  # of the encoder
    families: int = 7200  # synthesised, for the encoder; the banks have a twelfth as many
    takes: int = 18_000  # for the take mask
    households: int = 16
    distractors: int = 150  # in each household
    houses: int = recipe.N_HOUSES  # for the scenes
    plays: int = 150  # of each synthesised kind, for the labels


@dataclass(frozen=True)
class Build:
    data: Path
    run: Path
    draft: Path
    sizes: Sizes
    bfloat16: bool

    @cached_property
    def clips(self) -> list[Clip]:
        return recorded_clips(self.data, self.run)

    @cached_property
    def held_out(self) -> frozenset[str]:
        return held_out_families(self.clips)

    @property
    def training_clips(self) -> list[Clip]:
        return [clip for clip in self.clips if clip.family not in self.held_out]

    def acoustics(self, seed: int) -> Acoustics:
        return Acoustics(measured_rooms(self.data), np.random.default_rng(seed))

    def views(self, folder: Path | None = None) -> Views:
        return Views(["builtin"], yamnet_file(self.data), folder or self.draft)


def _encoder(build: Build, work: Path) -> None:
    import torch

    from ..builtin.corpus import Corpus, render_corpus
    from ..builtin.export import export
    from ..builtin.learning import learn

    torch.set_flush_denormal(True)  # they slow a CPU many times over
    if not Corpus.is_saved(work):
        teacher = Yamnet(yamnet_file(build.data))
        render_corpus(build.training_clips, build.acoustics(0), teacher, build.sizes.families).save(work)
    corpus, steps = Corpus.load(work), build.sizes.steps
    export(learn(corpus, work / "checkpoint.pt", steps, build.bfloat16), corpus, build.draft, min(120, 4 + steps))


def _mask(build: Build, work: Path) -> None:
    from ..takes.recipe import learn_mask

    learn_mask(build.data, build.acoustics(4), build.sizes.takes, build.draft / TAKE_MASK)


def _whitening(build: Build, work: Path) -> None:
    yamnet, n_synthesised = Yamnet(yamnet_file(build.data)), build.sizes.families * 5 // 36
    banks.write_yamnet_whitening(build.training_clips, build.acoustics(1), yamnet, build.draft, n_synthesised)


def _banks(build: Build, work: Path) -> None:
    sounds = banks.describe_bank(build.clips, build.acoustics(2), build.views(), build.sizes.families // 12)
    # The rule is fitted against banks that lack the held-out families.
    for kept, prefix in (([one for one in sounds if one.family not in build.held_out], _FOR_THE_RULE), (sounds, "")):
        banks.write_banks(kept, build.views())
        for name in _BANKS:
            (build.draft / name).rename(build.draft / f"{prefix}{name}")


def _rule(build: Build, work: Path) -> None:
    folder = Path(shutil.copytree(build.draft, work / "weights", dirs_exist_ok=True))
    for name in _BANKS:
        (folder / f"{_FOR_THE_RULE}{name}").replace(folder / name)
    (folder / RULE).write_bytes(msgspec.json.encode(FIRST_GUESS))
    take_mask.WEIGHTS = folder / TAKE_MASK  # nothing has opened the installed one
    views = build.views(folder)
    sounds = Sounds([clip for clip in build.clips if clip.family in build.held_out or clip.type in _BEDS])
    households = [
        remembered(
            work / f"{seed}.pickle", partial(simulate, sounds, build.acoustics(seed), views, build.sizes.distractors)
        )
        for seed in track(range(100, 100 + build.sizes.households), "Households")
    ]
    trials = Trials(households, views)
    rule = fit_rule(trials)
    print(rule, *(f"{kind}: {value:.2f}" for kind, value in sorted(trials.measure(rule).items())), sep="\n")
    (build.draft / RULE).write_bytes(msgspec.json.format(msgspec.json.encode(rule)) + b"\n")


def _scenes(build: Build, work: Path) -> None:
    material, houses = read_material(build.data), build.sizes.houses
    views = recipe.learn_views(material, houses)
    learnt = recipe.learn_rules(material, -(-houses // 3), views, build.draft, yamnet_file(build.data))
    learnt.save(build.draft / priors.SHIPPED.name)


def _labels(build: Build, work: Path) -> None:
    build_labels(build.data, build.run, build.draft, build.sizes.plays)


def _credits(build: Build, work: Path) -> None:
    write_credits(build.data, build.draft / CREDITS)


@dataclass(frozen=True)
class Step:
    make: Callable[[Build, Path], None]  # the path is a folder for its checkpoints
    files: tuple[str, ...]
    needs: tuple[str, ...]  # earlier steps
    code: tuple[str, ...]  # what it runs, beside COMMON_CODE; a change there starts it afresh
    unshipped: tuple[str, ...] = ()


COMMON_CODE = "audio", "kernels", "models/events/encoding", "training/acoustics.py", "training/sources.py"
_PLAYING = "models/events/learning/augmentation.py", "models/events/learning/rooms.py", "training/synthesis"
_BANK_CODE = *_PLAYING, "training/builtin/banks.py", "training/bank.py", "training/whitening.py"
STEPS = {
    "encoder": Step(_encoder, (MANIFEST, "stem.onnx", "bert.onnx"), (), (*_PLAYING, "training/builtin")),
    "mask": Step(_mask, (TAKE_MASK,), (), (*_PLAYING, "models/events/learning/take_mask.py", "training/takes")),
    "whitening": Step(_whitening, (YAMNET_WHITENING,), (), _BANK_CODE),
    "banks": Step(_banks, _BANKS, ("encoder", "whitening"), _BANK_CODE, tuple(_FOR_THE_RULE + name for name in _BANKS)),
    "rule": Step(_rule, (RULE,), ("mask", "banks"), ("models/events", "training/rule", "training/synthesis")),
    "scenes": Step(
        _scenes, (priors.SHIPPED.name,), ("encoder", "whitening"), ("models/scenes", "training/scene_priors")
    ),
    "labels": Step(_labels, (LABEL_HEADS,), ("encoder", "whitening"), (*_PLAYING, "training/labels")),
    "credits": Step(_credits, (CREDITS,), (), ()),
}
