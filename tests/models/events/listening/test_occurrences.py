"""Where an event lies, whatever the scores. No weights are used."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.kernels.bands import N_BANDS
from earmark.kernels.noise_floor import NoiseFloor
from earmark.kernels.timing import HOP, RATE, TICK_HOPS
from earmark.models.decisions import EventEnd
from earmark.models.events.encoding.front_end import LONG_FLOOR_HOPS, LOOK_BACK, SHORT_FLOOR_HOPS
from earmark.models.events.listening.occurrences import Occurrences
from earmark.models.events.listening.ticks import Levels
from earmark.models.events.model import ClassSettings, EventModel

N_HOPS, OWN = 400, slice(20, 30)


def room(seed):
    return np.random.default_rng(seed).gamma(24, 1 / 24, (N_HOPS, N_BANDS)).astype(np.float32)


def events(levels, odds, duration_s=1.5, steady_s=0.0):
    """The first and last hop of each. `odds` has a value for each hop."""
    bands, nothing = np.full(N_BANDS, 0.05, np.float32), np.empty(0)
    bands[OWN] = 1
    model = EventModel(*[nothing] * 4, *map(np.array, (duration_s, 0.2, steady_s)), bands, np.array(3e3))
    tracker, padded = Occurrences("", ClassSettings(model)), np.pad(levels, ((LOOK_BACK, 0), (0, 0)))
    floors = [NoiseFloor(n, N_BANDS).push(levels, np.ones(N_HOPS, bool)) for n in (SHORT_FLOOR_HOPS, LONG_FLOOR_HOPS)]
    decisions = []
    for hop in range(0, N_HOPS, TICK_HOPS):
        now = Levels(padded[hop : hop + LOOK_BACK + TICK_HOPS], *(floor[hop] for floor in floors))
        decisions.append(tracker.step(hop + TICK_HOPS, odds[hop + 1], now, 1))
    ends = [one for one in (*decisions, tracker.close(N_HOPS, "stopped")) if isinstance(one, EventEnd)]
    return [((end.at_sample - end.duration_samples) // HOP, end.at_sample // HOP) for end in ends]


seeds, firsts, lengths, gains = st.integers(0, 99), st.integers(60, 100), st.integers(2, 200), st.floats(15, 40)


@given(seeds, firsts, lengths, gains)
def test_a_class_that_also_matches_the_room_is_heard_only_while_its_sound_lasts(seed, first, length, gain_db):
    levels = room(seed)
    levels[first : first + length, OWN] += 10 ** (gain_db / 10)
    assert events(levels, np.full(N_HOPS, 5.0)) == [pytest.approx((first, first + length), abs=1)]


@given(seeds, firsts, st.integers(1, 20), gains)
def test_a_bump_does_not_start_a_steady_machine_that_the_room_resembles(seed, first, length, gain_db):
    levels = room(seed)
    levels[first : first + length] += 10 ** (gain_db / 10)
    assert len(events(levels, np.full(N_HOPS, 5.0), 5, steady_s=5)) == (length >= 3)


@given(seeds, firsts, st.integers(2, 7), st.integers(10, 30), gains)
def test_a_hum_that_has_just_begun_is_part_of_the_room(seed, first, length, lead, hum_db):
    levels, odds = room(seed), np.full(N_HOPS, -9.0)
    levels[first - lead :] *= 10 ** (hum_db / 10)
    levels[first : first + length, OWN] += 10 ** (hum_db / 10 + 1.5)
    odds[first + 1 :] = 5
    assert events(levels, odds) == [pytest.approx((first, first + length), abs=1)]


@given(seeds, st.lists(st.tuples(st.floats(12, 35), st.booleans()), min_size=4, max_size=4))
def test_a_long_sound_is_one_event_however_its_level_and_its_score_change(seed, stages):
    levels, odds = room(seed), np.full(N_HOPS, -9.0)
    for first, (gain_db, is_recognised) in zip(range(60, 160, 20), [(35, True), *stages], strict=True):
        levels[first : first + 20, OWN] += 10 ** (gain_db / 10)
        odds[first : first + 20] = 5 if is_recognised else -9
    assert events(levels, odds, duration_s=100 * HOP / RATE) == [pytest.approx((60, 160), abs=1)]
