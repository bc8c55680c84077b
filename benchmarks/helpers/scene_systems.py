"""The classifiers that tut.py compares.

`prepare(scenes)` learns whatever a system may know before it meets these scenes, and returns `classify(taught, tests)`.
That takes (n_scenes, n_shots) indices of training clips and some indices of test clips, and gives each test its row.
"""

import functools
from dataclasses import replace

import numpy as np

from earmark.kernels.hsmm import ForwardFilter
from earmark.kernels.hsmm_gibbs import HsmmPrior, learn_hsmm
from earmark.kernels.mel import MelBands
from earmark.kernels.mfcc import N_MFCC, mfcc_of_log_mel
from earmark.kernels.spectrum import BINS, WINDOW
from earmark.kernels.timing import FRAME, HOP_FRAMES
from earmark.models.enrolment import Learners
from earmark.models.scenes.features import EMBEDDING, RIPPLES, FeatureStream
from earmark.models.scenes.model import learn_scene
from earmark.models.scenes.priors import shipped_priors
from earmark.models.scenes.scorer import SceneScorer
from earmark.models.spec import EnrolmentSpec
from earmark.store.yamnet_file import yamnet_path
from earmark.training.scene_priors.statistics import learn_lda
from helpers.dtw import dtw_distance
from helpers.scene_clips import N_BANDS

_CENTRE_BINS = np.average(np.tile(np.arange(BINS), (N_BANDS, 1)), 1, MelBands(N_BANDS).weights)
_INTERPOLATION = np.float32([np.interp(np.arange(BINS), _CENTRE_BINS, band) for band in np.eye(N_BANDS)])
_LEAST_OTHERS = 8  # fewer scenes span too few directions
_EMBEDDED_EVERY = 16  # hops of a test clip: three windows in 10 s, about as the daemon takes
N_DIMS = 3 * N_MFCC
N_SWEEPS = 6
PAPER_PRIORS = {
    "n_states": 20,
    "mean": np.zeros(N_DIMS),
    "freedom": 62,
    "duration_rate": (60, 2),
    "transition_weight": (1, 0.25),
}


def installed_encoder():
    """The daemon's: with YAMNet, if it is installed."""
    return Learners(EnrolmentSpec(yamnet=yamnet_path())).scenes.encoder


def _noise_of(power):
    """Samples with these spectra, from random phases and overlap-add."""
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(power.shape, np.float32))
    frames = np.fft.irfft(np.sqrt(power) * phases) * np.sqrt(np.hanning(WINDOW))
    return (frames[:, :FRAME] + np.roll(frames[:, FRAME:], 1, 0)).astype(np.float32).ravel()


class System:
    def __init__(self, train, test):
        self.clips = train
        self.train = [self.features(frames) for frames in train.frames]
        self.test = self.train if test is train else [self.features(frames) for frames in test.frames]

    features = staticmethod(mfcc_of_log_mel)

    def prepare(self, scenes):
        return self.classify


class PaperHsmm(System):
    """The paper gives no scaling. Each feature is standardised over the taught clips, to this deviation."""

    name = "paper_hsmm"
    prior = HsmmPrior(**PAPER_PRIORS, scale=0.25 * np.eye(N_DIMS), mean_variance=100)
    deviation = 0.1

    @classmethod
    def learn(cls, sequences):
        return learn_hsmm(sequences, cls.prior, N_SWEEPS, np.random.default_rng(0), of_precisions=True)

    def classify(self, taught, tests):
        frames = np.concatenate([self.train[k] for k in taught.ravel()])
        centre, gain = frames.mean(0), self.deviation / (frames.std(0) + 1e-6)
        examples = [[(self.train[k] - centre) * gain for k in row] for row in taught]
        forward = ForwardFilter(*(self.learn(sequences) for sequences in examples))
        choices = []
        for k in tests:
            forward.reset()
            choices.append(forward.push((self.test[k] - centre) * gain).sum(0).argmax())
        return choices


class ConjugateHsmm(PaperHsmm):
    """The other reading of the paper's 0.25: the strength of a normal-inverse-Wishart prior whose scale is I."""

    name = "paper_hsmm_niw"
    prior = HsmmPrior(**PAPER_PRIORS, scale=np.eye(N_DIMS), mean_strength=0.25)
    deviation = 0.2


class NearestUnderDtw(System):
    name = "dtw_nn"

    def prepare(self, scenes):
        distance = functools.cache(lambda example, k: dtw_distance(self.train[example], self.test[k]))
        return lambda taught, tests: [np.argmin([min(distance(e, k) for e in row) for row in taught]) for k in tests]


class Default(System):
    """The daemon's model and shipped priors, with the discriminants relearnt from the training set's other scenes."""

    name = "default"

    def __init__(self, train, test):
        self.encoder = installed_encoder()
        super().__init__(train, test)

    def features(self, frames):
        """The spectrum is interpolated between the mel bands, so it has no ripples. The encoders hear noise of it."""
        power = np.exp(frames[: len(frames) // HOP_FRAMES * HOP_FRAMES] @ _INTERPOLATION)
        hops = FeatureStream().push(_noise_of(power), power)
        hops.features[:, RIPPLES] = 0
        return np.hstack([hops.features, self.encoder.embed_each_hop(hops)])

    def prepare(self, scenes):
        others = [
            self._of(np.flatnonzero(self.clips.scenes == name)) for name in np.setdiff1d(self.clips.scenes, scenes)
        ]
        priors = replace(shipped_priors(), lda=learn_lda(others)) if len(others) >= _LEAST_OTHERS else shipped_priors()

        def classify(taught, tests):
            scorer = SceneScorer([learn_scene(self._of(row), priors) for row in taught], priors, self.encoder)
            evidence = [scorer.evidence_of(self.test[k], self.test[k][::_EMBEDDED_EVERY, EMBEDDING]) for k in tests]
            return scorer.log_probabilities(np.array(evidence))[:, :-1].argmax(1)

        return classify

    def _of(self, indices):
        return [self.train[k] for k in indices]


SYSTEMS = {system.name: system for system in (PaperHsmm, ConjugateHsmm, NearestUnderDtw, Default)}
