"""Embeddings of moments of a scene, from the models that the events use."""

from typing import Literal

import numpy as np

from ...kernels.spectrum import BINS
from ...kernels.timing import TICK_HOPS
from ..events.encoding.encoders import Encoder, EncoderStream
from ..events.encoding.front_end import FrontEnd
from ..events.encoding.views import YAMNET_WIDTHS, Views
from ..events.encoding.yamnet import WINDOW
from .features import Hops

WINDOW_HOPS = 8  # 1.9 s: the built-in encoder's window, and some of its noise floor
_STRIDE_HOPS = 4


class SceneEncoder:
    """Gives `n_middle` numbers from YAMNet's middle layers, if it is installed, and then the built-in fine embedding.

    It shares the models of `views`, and opens a built-in encoder of its own only if they have none.
    """

    def __init__(self, views: Views) -> None:
        self.views = views
        self.name: Literal["yamnet", "builtin"] = "yamnet" if views.yamnet else "builtin"
        self.n_middle = YAMNET_WIDTHS[0] if views.yamnet else 0
        self._builtin = next((one for one in views.encoders if one.folder == views.builtin), Encoder(views.builtin))

    def embed(self, audio: np.ndarray, power: np.ndarray) -> np.ndarray:
        """WINDOW_HOPS hops of samples and of their spectra -> (width,). Each part has unit length."""
        samples, stream = audio.ravel(), EncoderStream(self._builtin)
        stream.push(FrontEnd().push(samples, np.nan_to_num(power.reshape(-1, BINS), posinf=0)))
        fine = stream.at(np.array([WINDOW_HOPS // TICK_HOPS - 1]))[0][0]
        if not self.views.yamnet:
            return fine
        return np.concatenate([self.views.second_stage(samples[None, -WINDOW:])[0, : self.n_middle], fine])

    def embed_each_hop(self, hops: Hops) -> np.ndarray:
        """(n_heard, width). There is one window a second, which the hops nearest to it share."""
        n_hops = len(hops.audio)
        windows = [slice(first, first + WINDOW_HOPS) for first in range(0, n_hops - WINDOW_HOPS + 1, _STRIDE_HOPS)]
        embeddings = np.array([self.embed(hops.audio[window], hops.power[window]) for window in windows])
        return embeddings[np.arange(n_hops) * len(windows) // n_hops]
