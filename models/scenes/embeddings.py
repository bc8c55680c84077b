"""Embeddings of moments of a scene, from the models that the events use."""

from typing import Literal

import numpy as np

from ...kernels.spectrum import power_spectrum
from ...kernels.timing import TICK_HOPS
from ..events.encoding.encoders import Encoder, EncoderStream
from ..events.encoding.front_end import FrontEnd
from ..events.encoding.views import YAMNET_WIDTHS, Views
from ..events.encoding.yamnet import WINDOW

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

    def embed(self, audio: np.ndarray) -> np.ndarray:
        """The end of (n_hops, HOP) samples, at least WINDOW_HOPS -> (width,). Each part has unit length."""
        samples, stream = audio[-WINDOW_HOPS:].ravel(), EncoderStream(self._builtin)
        stream.push(FrontEnd().push(samples, power_spectrum(samples)))
        fine = stream.at(np.array([WINDOW_HOPS // TICK_HOPS - 1]))[0][0]
        if not self.views.yamnet:
            return fine
        return np.concatenate([self.views.second_stage(samples[None, -WINDOW:])[0, : self.n_middle], fine])

    def embed_each_hop(self, audio: np.ndarray) -> np.ndarray:
        """(n_hops, HOP) -> (n_hops, width). There is one window a second, which the hops nearest to it share."""
        embeddings = [self.embed(audio[:stop]) for stop in range(WINDOW_HOPS, len(audio) + 1, _STRIDE_HOPS)]
        return np.array(embeddings)[np.arange(len(audio)) * len(embeddings) // len(audio)]
