"""Print the events paper's table in Markdown, with our figures beside its own, and say which of its claims held.

With --runs, every system is trained first, unless that folder holds it already. With only --encoder, nothing is.
"""

import argparse
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from helpers import event_claims

from earmark.cli.train import StepLog
from earmark.errors import ConfigError, EarmarkError
from earmark.models.events.encoding.views import Views
from earmark.training.dataset import Split, apart_from, class_names, read_dataset, split_for_training, with_classes
from earmark.training.paper.clip_cache import ClipCache
from earmark.training.paper.presets import PRESETS, SYSTEMS
from earmark.training.paper.protocol import FIVE_SHOT, ONE_SHOT, draw_tasks, score_tasks

ESC50_ANIMALS = "cat,chirping_birds,cow,crickets,crow,dog,frog,hen,insects,pig,rooster,sheep"
PROTOCOLS = (ONE_SHOT, FIVE_SHOT)
UNSUPERVISED = "unsupervised"  # the folder of those runs
UNTRAINED = {"CNN": "pretrain-spectrogram", "wav2vec": "wav2vec", "vq-wav2vec": "vq-wav2vec", "bert": "bert"}


class FewShotTest:
    """Held-out classes, with the same tasks for every system."""

    def __init__(self, name, all_clips, classes, seed):
        self.name, self.clips = name, with_classes(all_clips, set(classes))
        self.others = apart_from(all_clips, self.clips)
        labels, sources = [clip.labels for clip in self.clips], [clip.source for clip in self.clips]
        self._tasks = [draw_tasks(labels, sources, protocol, seed) for protocol in PROTOCOLS]
        self._read = ClipCache()

    def scores(self, embed_clip):
        embeddings = np.stack([embed_clip(self._read(clip.path)) for clip in self.clips])
        return [score_tasks(embeddings, tasks) for tasks in self._tasks]

    def __str__(self):
        full = [task.is_full(size) for size, tasks in zip(PROTOCOLS, self._tasks, strict=True) for task in tasks]
        short = (
            "" if all(full) else f" {full.count(False)} of {len(full)} tasks had fewer clips than the protocol asks."
        )
        return f"Tested on {len(self.clips)} clips of {', '.join(class_names(self.clips))}.{short}"


def choose_tests(options):
    clips = read_dataset(options.data)
    novel = options.novel or class_names(clip for clip in clips if clip.split == "novel")
    if not novel:
        raise ConfigError(f"No clip of {options.data} has the split novel. Name the classes to test with --novel.")
    groups = dict(options.mismatch or [])
    if not groups and options.runs and len(animals := set(_names(ESC50_ANIMALS)) & set(class_names(clips))) > 1:
        groups = {"animals": animals}
    return [FewShotTest(name, clips, held, options.seed) for name, held in {"original": novel, **groups}.items()]


def unsupervised_trainer(tests, options):
    """It serves every test, as in the paper: it gets the clips that all of them train on, and the unlabelled ones."""
    from earmark.training.paper.trainer import Trainer, choose_device

    first, *others = (split_for_training(test.others).train for test in tests)
    shared = set(first).intersection(*others)
    clips = [clip for clip in first if clip in shared]
    clips += [replace(clip, labels=()) for data in options.unlabelled for clip in read_dataset(data)]
    print(f"The unsupervised systems learn from {len(clips)} clips.\n")
    return Trainer(Split(clips, []), PRESETS[options.preset], options.runs / UNSUPERVISED, choose_device(), StepLog())


def measure_systems(test, unsupervised, options):
    """Each system's scores and table row. A mismatch test trains its own, which never get the group's labels."""
    split = split_for_training(test.others)
    trainer = replace(unsupervised, split=split, folder=options.runs / test.name, parents=unsupervised)
    print(
        f"Trained on {len(split.train)} clips of {len(class_names(split.train))} classes, with "
        f"{len(class_names(split.validation))} other classes for validation, at the {options.preset} preset."
    )
    scores, rows = {}, []
    for system in SYSTEMS if test.name == "original" else event_claims.MISMATCH_SYSTEMS:
        model = (trainer if SYSTEMS[system].needs_labels else unsupervised).train(system)
        scores[system] = test.scores(model.embed_clip)
        paper = event_claims.FIGURES.get(test.name, {}).get(system, ("", ""))
        rows.append([system, *scores[system], *paper, model.report.steps, f"{model.report.cpu_s:.0f}"])
    return scores, rows


def measure_untrained(test, trainer):
    """Rows for each kind of network with its first, random weights, which show what training added."""
    from earmark.training.paper.networks import FrontEnd, embed_clip

    for kind, system in UNTRAINED.items():
        embed = partial(embed_clip, trainer.untrained(system), FrontEnd(system, trainer.preset.sizes))
        yield [f"untrained {kind}", *test.scores(embed)]


def print_claims(scores):
    paper = dict(event_claims.claims(event_claims.FIGURES))
    rows = [
        [claim, *gaps, " / ".join(f"{gap:.1f}" for gap in paper.get(claim, [])), event_claims.verdict(gaps)]
        for claim, gaps in event_claims.claims(scores)
    ]
    print("## The paper's claims\n\nGaps in points of AUC. A claim needs both intervals above zero.")
    print_table(["Claim", "1-shot", "5-shot", "Paper", "Here"], rows)


def print_table(heading, rows):
    lines = [[str(cell) for cell in row] + [""] * (len(heading) - len(row)) for row in [heading, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print("", *(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines), "", sep="\n", flush=True)


def report(options):
    encoders = {spec: Views([spec]) for spec in options.encoder}
    tests, scores = choose_tests(options), {}
    print(f"Mean AUC % with its 95% interval. The data differ: the paper used {event_claims.DATA}.\n")
    unsupervised = unsupervised_trainer(tests, options) if options.runs else None
    for test in tests:
        print(f"## {test.name}\n\n{test}")
        heading, rows = ["System", "1-shot", "5-shot"], []
        if options.runs:
            heading += ["Paper, 1-shot", "Paper, 5-shot", "Steps", "CPU s"]
            scores[test.name], rows = measure_systems(test, unsupervised, options)
            rows += measure_untrained(test, unsupervised)
        if test.name == "original":  # a ready-made encoder may have learnt from a mismatch test's very clips
            rows += [[spec, *test.scores(encoder.embed_clip)] for spec, encoder in encoders.items()]
        print_table(heading, rows)
    if scores:
        print_claims(scores)


def _names(text):
    return [name.strip() for name in text.split(",") if name.strip()]


def _group(text):
    name, _, classes = text.partition("=")
    if not name.isidentifier() or name in ("original", UNSUPERVISED) or not _names(classes):
        raise argparse.ArgumentTypeError("write a word of your own and its classes, such as birds=crow,hen")
    return name, _names(classes)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="class folders or a manifest, as for `earmark train`")
    parser.add_argument("--runs", type=Path, help="the folder for the paper's systems")
    parser.add_argument(
        "--unlabelled", type=Path, action="append", default=[], metavar="DATA", help="more for the unsupervised systems"
    )
    parser.add_argument("--preset", choices=PRESETS, default="small")
    parser.add_argument("--encoder", action="append", default=[], metavar="builtin|FOLDER", help="add a row")
    parser.add_argument("--novel", type=_names, metavar="CLASS,...", help="default: those whose split is novel")
    parser.add_argument(
        "--mismatch", type=_group, action="append", metavar="GROUP=CLASS,...", help="default: ESC-50's animals"
    )
    parser.add_argument("--seed", type=int, default=0, help="for the tasks")
    options = parser.parse_args(arguments)
    if not options.runs and (options.mismatch or not options.encoder):
        parser.error("--mismatch needs --runs" if options.mismatch else "give --runs, --encoder or both")
    try:
        report(options)
    except EarmarkError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)


if __name__ == "__main__":
    main()
