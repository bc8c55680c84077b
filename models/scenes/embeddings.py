"""Embeddings of moments of a scene, from the models that the events use."""

from ..events.encoding.encoders import Encoder
from ..events.encoding.views import Views


class SceneEncoder:
    """It shares the models of `views`. It opens a built-in encoder of its own only if they have none."""

    def __init__(self, views: Views) -> None:
        self.views = views
        self._builtin = next((one for one in views.encoders if one.folder == views.builtin), Encoder(views.builtin))
