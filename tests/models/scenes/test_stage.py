import tracemalloc
from itertools import pairwise
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scene_sounds import example

from earmark.evaluation.demo_sounds import doorbell, fan, quiet_room, rain
from earmark.kernels.spectrum import power_spectrum
from earmark.kernels.timing import FRAME, HOP, HOP_FRAMES, RATE
from earmark.models.scenes.estimation import fit_scene
from earmark.models.scenes.features import hops_of
from earmark.models.scenes.sampling import SegmentEmbedding
from earmark.models.scenes.stage import SceneStage


def taught(encoder, place, seed=0):
    return fit_scene([example(encoder, place, seed=seed)])


@pytest.fixture(scope="module")
def models(encoder):
    return {"rain": taught(encoder, rain), "fan": taught(encoder, fan)}


@pytest.fixture
def stage(models, encoder):
    return SceneStage(models, encoder)


@pytest.fixture(scope="module")
def tour():
    return spectra(visit((rain, 20), (fan, 20), (quiet_room, 20), (rain, 20)))


def visit(*stays):
    rng = np.random.default_rng(1)
    return np.concatenate([place(rng, seconds) for place, seconds in stays])


def spectra(samples):
    """Whole hops, and their spectra."""
    samples = samples[: len(samples) // HOP * HOP].astype(np.float32)
    return samples, power_spectrum(samples)


def part(stream, first=0, stop=None):
    """These hops of samples and spectra."""
    return stream[0][first * HOP : stop and stop * HOP], stream[1][first * HOP_FRAMES : stop and stop * HOP_FRAMES]


def names(changes):
    return [change.name for change in changes]


def silence(rng, seconds):
    return np.zeros(seconds * RATE, np.float32)


def slam(rng):
    return rng.normal(0, 0.4, RATE) * np.exp(-np.arange(RATE) / 2000)


def sentence(rng, seconds=4):
    t = np.arange(seconds * RATE) / RATE
    phase = 2 * np.pi * np.cumsum(140 + 30 * np.sin(3 * t)) / RATE
    return 0.1 * sum(np.sin(k * phase) / k for k in range(1, 25)) * np.sin(4 * np.pi * t) ** 2


def vacuum_cleaner(rng, seconds):
    t = np.arange(seconds * RATE) / RATE
    roar = np.convolve(rng.normal(0, 0.02, len(t)), np.hanning(7), "same")
    return roar + 0.02 * sum(np.sin(2 * np.pi * 470 * k * t) / k for k in range(1, 8))


def test_a_change_is_dated_and_takes_five_seconds_or_to_unknown_fifteen(stage, tour):
    changes = stage.push(*tour)
    assert names(changes) == ["rain", "fan", "unknown", "rain"]
    for change, start_s in zip(changes, (0, 20, 40, 60), strict=True):
        assert change.at_sample / RATE == pytest.approx(start_s, abs=0.5)
        assert change.decided_sample / RATE <= start_s + (15 if change.name == "unknown" else 5)
        assert 0.5 < change.confidence < 1


def test_one_taught_scene_does_not_claim_every_place(models, encoder, tour):
    assert names(SceneStage({"fan": models["fan"]}, encoder).push(*tour)) == ["unknown", "fan", "unknown"]


@pytest.mark.parametrize("sound", [slam, sentence, doorbell])
@pytest.mark.parametrize(("name", "place"), [("rain", rain), ("fan", fan)])
def test_a_passing_sound_changes_nothing(stage, name, place, sound):
    samples, rng = visit((place, 60)), np.random.default_rng(2)
    for start_s in (8, 35):
        passing = sound(rng)
        samples[start_s * RATE :][: len(passing)] += passing
    assert names(stage.push(*spectra(samples))) == [name]


@pytest.mark.parametrize("at_s", [0, 3.2, 3.5])
def test_a_scene_is_named_though_a_bell_rings_in_its_first_seconds(stage, at_s):
    samples, ring = visit((rain, 8)), doorbell(np.random.default_rng(0))[: RATE // 2]
    samples[round(at_s * RATE) :][: len(ring)] += ring
    assert names(stage.push(*spectra(samples))) == ["rain"]


def test_an_empty_room_never_matches_a_scene_by_chance(stage):
    assert names(stage.push(*spectra(visit((quiet_room, 600))))) == ["unknown"]


@pytest.mark.parametrize(("name", "place"), [("rain", rain), ("fan", fan)])
def test_a_change_of_gain_changes_nothing(stage, name, place):
    samples = visit((place, 80)) * np.float32([1, 10, 1, 0.1]).repeat(20 * RATE)
    assert names(stage.push(*spectra(samples))) == [name]


@pytest.mark.parametrize("sound", [vacuum_cleaner, sentence, silence])
@pytest.mark.parametrize(("name", "place"), [("rain", rain), ("fan", fan)])
def test_a_scene_survives_an_interruption_of_ten_seconds(stage, name, place, sound):
    samples, rng = visit((place, 120)), np.random.default_rng(2)
    for start_s in (15, 40.3, 65.6, 90.8):  # at every phase of the judgements
        during = samples[round(start_s * RATE) :][: 10 * RATE]
        during[:] = during * (sound is not silence) + sound(rng, 10)
    assert names(stage.push(*spectra(samples))) == [name]


@pytest.mark.parametrize("gap_s", [0.05, 0.2, 1])
def test_dropouts_of_zeros_change_nothing_in_a_stream_or_an_example(stage, models, encoder, gap_s):
    def with_dropouts(rng, seconds):
        return rain(rng, seconds) * (np.arange(seconds * RATE) / RATE % (3.1 * gap_s + 0.3) > gap_s)

    assert names(stage.push(*spectra(visit((with_dropouts, 40))))) == ["rain"]
    stage = SceneStage(models | {"rain": taught(encoder, with_dropouts)}, encoder)
    assert names(stage.push(*spectra(visit((rain, 20))))) == ["rain"]


def test_a_noise_gate_that_opens_now_and_then_keeps_no_scene(stage):
    changes = stage.push(*spectra(visit((fan, 12), *[(silence, 6), (rain, 1)] * 5)))
    assert names(changes) == ["fan", "unknown"]
    assert changes[1].decided_sample / RATE <= 12 + 15


def test_talk_that_goes_on_does_change_the_scene(stage):
    samples = visit((fan, 50)) + np.pad(sentence(None, 30), (20 * RATE, 0))
    assert names(stage.push(*spectra(samples))) == ["fan", "unknown"]


def test_a_muted_microphone_is_no_scene(stage):
    changes = stage.push(*spectra(visit((fan, 12), (silence, 15), (rain, 12))))
    assert names(changes) == ["fan", "unknown", "rain"]
    assert [change.at_sample / RATE for change in changes] == pytest.approx([0, 12, 27], abs=0.5)


def test_a_stream_recovers_from_senseless_spectra(stage, tour):
    for value in (np.nan, np.inf):
        samples, power = part(tour, 0, 30)
        stage.push(samples, np.full_like(power, value))
        assert np.isfinite(stage.confidences).all()
    assert names(stage.push(*tour)) == ["rain", "fan", "unknown", "rain"]


def test_two_scenes_that_sound_alike_share_the_confidence_and_do_not_flap(models, encoder):
    changes = SceneStage(models | {"shower": taught(encoder, rain, seed=5)}, encoder).push(*spectra(visit((rain, 120))))
    assert len(changes) == 1
    assert 0.3 < changes[0].confidence < 0.8


@settings(max_examples=10)
@given(cuts=st.lists(st.integers(0, 333), max_size=30))
def test_cutting_the_stream_changes_nothing(models, encoder, tour, cuts):
    whole, stage, frames = SceneStage(models, encoder), SceneStage(models, encoder), tour[0].reshape(-1, FRAME).copy()
    frames[299:305] = frames[699:790] = frames[2499:3300] = 0
    tour, changes, confidences = spectra(frames.ravel()), [], []
    for first, stop in pairwise([0, *sorted(cuts), None]):
        changes += stage.push(*part(tour, first, stop))
        confidences.append(stage.confidences)
    assert changes == whole.push(*tour)
    assert_array_equal(np.concatenate(confidences), whole.confidences)


def test_a_new_scene_is_announced_soon_after_it_is_taught(models, encoder):
    stage, stream = SceneStage({"rain": models["rain"]}, encoder), spectra(visit((fan, 30)))
    assert names(stage.push(*part(stream, 0, -4))) == ["unknown"]
    stage.set_classes(models)
    assert names(stage.push(*part(stream, -4))) == ["fan"]


def test_a_reload_keeps_the_scene_through_an_interruption_unless_it_is_gone(stage, models):
    stream = spectra(visit((fan, 24), (vacuum_cleaner, 9), (fan, 15)))
    assert names(stage.push(*part(stream, 0, 125))) == ["fan"]
    stage.set_classes(dict(reversed(models.items())))
    assert names(stage.push(*part(stream, 125))) == []
    stage.set_classes({"hum": models["fan"]})
    assert names(stage.push(*part(stream, -4))) == ["hum"]


def test_hours_of_listening_neither_drift_nor_grow(stage):
    hops = hops_of(visit((rain, 24), (fan, 24)))
    for _ in range(2):
        stage.push_hops(hops)
    early = stage.confidences
    tracemalloc.start()
    for _ in range(300):
        assert names(stage.push_hops(hops)) == ["rain", "fan"]
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_array_equal(stage.confidences, early)
    assert held < 2_000_000


def count_windows(models, encoder, samples):
    with mock.patch.object(encoder, "embed", wraps=encoder.embed) as embed:
        SceneStage(models, encoder).push(*spectra(samples))
    return embed.call_count


def test_a_clear_scene_is_embedded_at_its_start_and_then_once_a_minute(models, encoder):
    assert count_windows(models, encoder, visit((fan, 200))) == 4
    assert count_windows(models, encoder, visit((fan, 30), (rain, 30))) == 2


def test_lasting_doubt_is_embedded_ever_more_seldom(models, encoder):
    twins = models | {"shower": models["rain"]}
    assert count_windows(models, encoder, visit((rain, 200))) < count_windows(twins, encoder, visit((rain, 200))) <= 8


def test_soon_after_a_window_a_new_segment_waits_for_its_own_until_it_has_lasted():
    embedding = SegmentEmbedding(mock.Mock(embed=lambda: np.ones(3)))
    embedding.follow(list, 0, 16)
    segments = (0, 20), (20, 36), (20, 44), (60, 76)
    assert [embedding.must_wait(start, now) for start, now in segments] == [False, True, False, False]
