import dataclasses
import functools

import household
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from earmark.kernels.timing import RATE
from earmark.models.decisions import EventEnd, EventStart, SceneChange
from earmark.models.model_set import ModelSet
from earmark.models.pipeline import Pipeline

RINGING = round(5.2 * RATE)  # the doorbell has started and not yet ended


@pytest.fixture(scope="module")
def house(tmp_path_factory):
    return household.make(tmp_path_factory.mktemp("house"), warm=False)


def hear(*blocks):
    pipeline, decisions, confidences = Pipeline(household.model_set()), [], []
    for block in blocks:
        decisions += pipeline.push(block)
        confidences.append(pipeline.confidences)
    return decisions + pipeline.finish(), np.concatenate(confidences)


def names(decisions, kind):
    return [decision.name for decision in decisions if isinstance(decision, kind)]


def test_it_hears_the_household(house):
    decisions, confidences = hear(house.samples)
    starts = [decision for decision in decisions if isinstance(decision, EventStart)]
    assert names(starts, EventStart) == names(decisions, EventEnd) == ["doorbell", "microwave"]
    assert [start.at_sample / RATE for start in starts] == pytest.approx([e.start_s for e in house.events], abs=0.7)
    assert [name for name in names(decisions, SceneChange) if name != "unknown"] == ["rain", "fan"]
    assert all(decision.at_sample <= decision.decided_sample for decision in decisions)
    assert confidences.shape == (74, 4)


@settings(max_examples=15)
@given(cuts=st.lists(st.integers(0, 36 * RATE), max_size=12), size=st.sampled_from([997, 3840, 10_000, 10**6]))
def test_block_size_changes_no_decision(house, cuts, size):
    samples = np.tile(house.samples, 2)  # longer than one batch
    decisions, confidences = hear(*np.split(samples, sorted([*cuts, *range(size, len(samples), size)])))
    expected_decisions, expected_confidences = hear(samples)
    assert decisions == expected_decisions
    assert_array_equal(confidences, expected_confidences)


def test_offsets_stay_exact_across_a_gap_of_a_year(house):
    pipeline, gap = Pipeline(household.model_set()), 365 * 86_400 * RATE + 1
    pipeline.push(house.samples[:RINGING])
    assert [(end.name, end.reason) for end in pipeline.skip(gap)] == [("doorbell", "input_lost")]
    origin = RINGING + gap
    later = [
        dataclasses.replace(d, at_sample=d.at_sample - origin, decided_sample=d.decided_sample - origin)
        for d in pipeline.push(house.samples)
    ]
    assert later[-3:] == hear(house.samples)[0][-3:]
    assert pipeline.position == origin + len(house.samples)


@pytest.mark.parametrize("nonsense", [np.nan, np.inf, -1e30, 0])
def test_nonsense_fires_nothing_and_leaves_no_trace(house, nonsense):
    decisions, confidences = hear(house.samples[: 3 * RATE], np.full(3 * RATE, nonsense), house.samples)
    assert names(decisions, EventStart) == ["doorbell", "microwave"]
    assert names(decisions, SceneChange)[-1] == "fan"
    assert 0 <= confidences.min() <= confidences.max() <= 1


@pytest.mark.parametrize("heard_s", [0.4, 0.9])
def test_a_sound_at_the_very_end_is_found_and_ends_there(house, heard_s):
    samples = house.samples[: round((house.events[1].start_s + heard_s) * RATE)]
    decisions, _ = hear(samples)
    assert names(decisions, EventStart) == names(decisions, EventEnd) == ["doorbell", "microwave"]
    assert max(max(decision.at_sample, decision.decided_sample) for decision in decisions) <= len(samples)


def test_classes_come_and_go_while_it_listens(house):
    pipeline, quiet = Pipeline(ModelSet()), 10_001
    assert pipeline.push(house.samples[:quiet]) == pipeline.retrain(household.model_set()) == []
    (start,) = [d for d in pipeline.push(house.samples[quiet:RINGING]) if isinstance(d, EventStart)]
    assert start.at_sample / RATE == pytest.approx(house.events[0].start_s, abs=0.7)
    peaks = dict(zip(pipeline.names, pipeline.confidences.max(axis=0), strict=True))
    assert peaks["doorbell"] >= pipeline.thresholds["doorbell"] > peaks["microwave"]
    (end,) = pipeline.retrain(household.model_set().only(household.model_set().scenes))
    assert (end.name, end.reason) == ("doorbell", "reload")
    later = pipeline.push(house.samples[RINGING:])
    assert (names(later, EventStart), names(later, SceneChange)[-1]) == ([], "fan")
    assert names(pipeline.retrain(ModelSet()), SceneChange) == ["unknown"]
    assert pipeline.push(house.samples) + pipeline.finish() == []


def test_a_reload_between_events_changes_no_event(house):
    pipeline = Pipeline(household.model_set())
    decisions = pipeline.push(house.samples[: 14 * RATE]) + pipeline.retrain(household.model_set())
    decisions += pipeline.push(house.samples[14 * RATE :]) + pipeline.finish()
    events = functools.partial(filter, lambda decision: not isinstance(decision, SceneChange))
    assert list(events(decisions)) == list(events(hear(house.samples)[0]))
