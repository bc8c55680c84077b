"""CPU time of the scene code beside its peers, on one thread. Needs librosa and hmmlearn."""

import argparse
import time
from functools import partial
from pathlib import Path

import librosa
import numpy as np
from helpers.dtw import dtw_distance
from helpers.scene_clips import N_BANDS
from helpers.scene_systems import PaperHsmm, installed_encoder
from hmmlearn.hmm import GaussianHMM
from threadpoolctl import threadpool_limits

from earmark.audio.decoding import read_recording
from earmark.kernels.hsmm import ForwardFilter
from earmark.kernels.mel import MelBands
from earmark.kernels.mfcc import N_MFCC, mfcc
from earmark.kernels.spectrum import WINDOW, SpectrumStream
from earmark.kernels.timing import FRAME, RATE, TICK
from earmark.models.scenes.estimation import fit_scene, scene_features
from earmark.models.scenes.stage import SceneStage
from earmark.store.sounds.recordings import find_recordings


def row(label, rounds, ours, peer=None, peer_name=""):
    """The two take turns, and each one's best round counts."""
    spent = []
    for _ in range(rounds):
        for job in filter(None, (ours, peer)):
            start = time.process_time()
            job()
            spent.append(1000 * (time.process_time() - start))
    best = np.reshape(spent, (rounds, -1)).min(0)
    beside = f"{peer_name:>10}{best[1]:>10.2f} ms{best[1] / best[0]:>7.1f} times as fast" if peer else ""
    print(f"{label:<52}{best[0]:>10.2f} ms{beside}", flush=True)


def librosa_mfcc(samples):
    mel = librosa.feature.melspectrogram(y=samples, sr=RATE, n_fft=WINDOW, hop_length=FRAME, n_mels=N_BANDS)
    cepstra = librosa.feature.mfcc(S=librosa.power_to_db(mel, top_db=None), n_mfcc=N_MFCC)
    return np.concatenate([cepstra, *(librosa.feature.delta(cepstra, order=n, mode="nearest") for n in (1, 2))])


def our_mfcc(samples):
    return mfcc(samples, MelBands(N_BANDS))


def time_mfcc(label, samples, rounds):
    row(f"MFCC with deltas, {label}", rounds, lambda: our_mfcc(samples), lambda: librosa_mfcc(samples), "librosa")


def time_dtw(audio, seconds, rounds):
    first, second = np.split(our_mfcc(np.resize(audio, 2 * seconds * RATE)), 2)
    peer = partial(librosa.sequence.dtw, first.T, second.T, backtrack=False)
    label = f"DTW with distances, {seconds} s against {seconds} s"
    row(label, rounds, partial(dtw_distance, first, second), peer, "librosa")


def time_likelihood(audio):
    frames = our_mfcc(np.resize(audio, 20 * RATE))
    taught, heard = np.split((frames - frames.mean(0)) / frames.std(0) * PaperHsmm.deviation, 2)
    model = PaperHsmm.learn([taught])
    forward, hmm = ForwardFilter(model), GaussianHMM(len(model.rates), "full")
    hmm.means_, hmm.covars_ = model.means, np.linalg.inv(model.precisions)
    hmm.startprob_, leaving = np.full(len(model.rates), 1 / len(model.rates)), 1 / (1 + model.rates)
    hmm.transmat_ = np.diag(1 - leaving) + leaving[:, None] * model.transitions

    def ours():
        forward.reset()
        forward.push(heard).sum()

    row("Likelihood of 10 s, 20 full-covariance states", 50, ours, lambda: hmm.score(heard), "hmmlearn")


def time_enrolment(audio, seconds, rounds):
    samples, encoder = np.resize(audio, seconds * RATE), installed_encoder()
    row(f"Enrolling a scene from {seconds} s", rounds, lambda: fit_scene([scene_features(samples, encoder)]))


def time_listening(audio, n_scenes):
    examples, encoder = np.split(np.resize(audio, n_scenes * 10 * RATE), n_scenes), installed_encoder()
    stage = SceneStage({str(k): fit_scene([scene_features(one, encoder)]) for k, one in enumerate(examples)}, encoder)
    minute, spectra = np.resize(audio[::-1], 60 * RATE), SpectrumStream()

    def listen(n_pushes):
        for block in np.split(minute, n_pushes):
            stage.push(block, spectra.push(block))

    for how, n_pushes in (("from a file", 2), ("tick by tick", len(minute) // TICK)):
        row(f"Listening for 60 s {how}, scenes: {n_scenes}", 5, partial(listen, n_pushes))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--places", type=Path, required=True, help="a folder of recordings of surroundings")
    parser.add_argument("--short", action="store_true", help="leave out the large inputs")
    options = parser.parse_args()
    audio = np.concatenate([read_recording(path)[: 20 * RATE] for path in find_recordings([options.places])])
    audio = audio[audio != 0]  # a scene cannot be taught from digital silence
    with threadpool_limits(1):
        time_mfcc("10 s", np.resize(audio, 10 * RATE), 50)
        time_dtw(audio, 10, 30)
        time_likelihood(audio)
        time_enrolment(audio, 10, 5)
        time_listening(audio, 8)
        if not options.short:
            time_mfcc("1 h", np.resize(audio, 3600 * RATE), 2)
            time_dtw(audio, 60, 3)
            time_enrolment(audio, 600, 2)
            time_listening(audio, 100)


if __name__ == "__main__":
    main()
