"""The peak memory of the enrolment process at each of the config's limits. It takes some minutes."""

import argparse
import dataclasses
import multiprocessing
import resource
import tempfile
from pathlib import Path

import numpy as np
from helpers.processes import report

from earmark.audio.decoding import MAX_EXAMPLE_S
from earmark.daemon.enroller import enrol_in_child
from earmark.evaluation.demo_sounds import doorbell, microwave, quiet_room, rain, take
from earmark.kernels.timing import RATE
from earmark.models.spec import EventSpec, SceneSpec
from earmark.store.config.settings import parse_config
from earmark.store.enrolment.features import MAX_BACKGROUND_S
from earmark.store.sounds.recordings import MAX_RECORDINGS, write_wav

RNG = np.random.default_rng(0)


def saved(folder, recordings):
    for k, samples in enumerate(recordings):
        write_wav(folder / f"{k}.wav", samples)
    return (folder,)


def takes(folder, count, sound=doorbell):
    return saved(folder / sound.__name__, (take(sound, RNG) for _ in range(count)))


def busy(folder, seconds, sound):
    """One long recording in which the sound comes every few seconds."""
    minute = np.concatenate([part for _ in range(15) for part in (take(sound, RNG), quiet_room(RNG, 2))])
    return saved(folder / "long", [np.resize(minute, seconds * RATE)])


def bell(examples, **more):
    return {"events": {"bell": EventSpec(examples=examples, **more)}}


CASES = {
    "five-takes": lambda folder: bell(takes(folder, 5)),
    "long-take": lambda folder: bell(busy(folder, MAX_EXAMPLE_S, doorbell)),
    "long-scene": lambda folder: (
        bell(takes(folder, 5))
        | {"scenes": {"rain": SceneSpec(examples=saved(folder / "rain", [rain(RNG, MAX_EXAMPLE_S)]))}}
    ),
    "long-background": lambda folder: (
        bell(takes(folder, 5)) | {"background": busy(folder, MAX_BACKGROUND_S, microwave)}
    ),
    "most-takes": lambda folder: bell(takes(folder, MAX_RECORDINGS)),
    "most-counter-examples": lambda folder: bell(
        takes(folder, 5), counter_examples=takes(folder, MAX_RECORDINGS, microwave)
    ),
}


def enrol(name, folder, spec):
    """In a fresh process, since a child's peak starts from its parent's size."""
    config = dataclasses.replace(parse_config("state_dir: state", folder / "config.yaml"), **spec)
    model_set = enrol_in_child(config).complete()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    report(
        name,
        f"{usage.ru_maxrss / 1024:.0f} MiB",
        f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU, YAMNet: {model_set.yamnet}",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=f"any of {', '.join(CASES)}; all, by default")
    fresh = multiprocessing.get_context("forkserver")
    fresh.Process(target=int).start()  # starts the server while this process is small
    for name in parser.parse_args().cases:
        with tempfile.TemporaryDirectory() as folder:
            process = fresh.Process(target=enrol, args=(name, Path(folder), CASES[name](Path(folder))))
            process.start()
            process.join()
