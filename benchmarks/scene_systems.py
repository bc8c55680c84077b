"""The classifiers that tut.py compares.

`prepare(scenes)` learns whatever a system may know before it meets these scenes, and returns `classify(taught, tests)`.
That takes (n_scenes, n_shots) indices of training clips and some indices of test clips, and gives each test its row.
"""

import functools

import numpy as np

from earmark.errors import EarmarkError
from earmark.kernels.dtw import dtw_distance
from earmark.kernels.hsmm import ForwardFilter
from earmark.kernels.hsmm_gibbs import HsmmPrior, learn_hsmm
from earmark.kernels.mfcc import N_MFCC, mfcc_of_log_mel
from earmark.kernels.texture import textures
from earmark.models.scenes.evidence import log_ratios
from earmark.models.scenes.model import learn_scene
from earmark.training.scene_priors import Trial, learn_priors

N_DIMS = 3 * N_MFCC
N_SWEEPS = 6
N_TRIALS = 16
PAPER_PRIORS = {
    "n_states": 20,
    "mean": np.zeros(N_DIMS),
    "freedom": 62,
    "duration_rate": (60, 2),
    "transition_weight": (1, 0.25),
}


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
    """The daemon's model. Its priors come from the training set's other scenes, and mel bands have no ripples."""

    name = "default"
    features = staticmethod(textures)

    def prepare(self, scenes):
        others = [np.flatnonzero(self.clips.scenes == name) for name in np.setdiff1d(self.clips.scenes, scenes)]
        if len(others) < 2:
            raise EarmarkError("`default` learns its priors from other scenes, so TRAIN must hold six or more.")
        rng = np.random.default_rng(0)
        trials = (self._trial(others, rng) for _ in range(N_TRIALS))
        priors = learn_priors([self._of(scene) for scene in others], trials, rng)

        def classify(taught, tests):
            models = [learn_scene(self._of(row), priors.space, priors.spread) for row in taught]
            return log_ratios(models, [self.test[k] for k in tests], priors).argmax(1)

        return classify

    def _trial(self, others, rng):
        scenes, n_shots = [others[k] for k in rng.permutation(len(others))[:4]], rng.integers(1, 6)
        taught, heard, answers = [], [], []
        for answer, clips in enumerate(scenes):
            examples, rest = np.split(rng.permutation(clips), [n_shots])
            elsewhere = rest[~np.isin(self.clips.recordings[rest], self.clips.recordings[examples])][:12]
            taught.append(self._of(examples))
            heard += self._of(elsewhere if len(elsewhere) else clips[:1])
            answers += [answer] * (len(heard) - len(answers))
        return Trial(taught, heard, answers)

    def _of(self, indices):
        return [self.train[k] for k in indices]


SYSTEMS = {system.name: system for system in (PaperHsmm, ConjugateHsmm, NearestUnderDtw, Default)}
