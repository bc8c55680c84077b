import pytest
from rigs import needs
from scene_sounds import scene_encoder


@pytest.fixture(scope="module", params=["builtin", "yamnet"])
def encoder(request):
    return scene_encoder(needs.yamnet() if request.param == "yamnet" else None)
