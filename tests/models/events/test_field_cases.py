"""Each kind of fault that real recordings have shown, and classes that are taught from five takes that all differ."""

from functools import partial

import numpy as np
import pytest
from field_cases import (
    NEED_YAMNET,
    PLAYS,
    WITH_TAKES,
    Field,
    Heard,
    add,
    beeps,
    chime,
    switch_before_a_fan,
    tone,
    with_recordings,
)
from helpers.soundscape import at_level, write

import earmark
from earmark.kernels.timing import RATE
from earmark.store.sounds.parts import write_part


def hear(classes, *streams, recording=lambda _, x: (x, RATE)):
    detector = earmark.Detector(events=with_recordings(classes, recording))
    heard = [detector.analyze(x, RATE) for x in streams]
    return [[Heard(m.name, m.offset_s, m.duration_s) for m in events if m.state == "end"] for events in heard]


@pytest.mark.parametrize("case", [case for case in WITH_TAKES if case is not switch_before_a_fan])
def test_field_case(case):
    heard, wanted = case(Field(0, hear))
    assert heard == wanted


@pytest.mark.parametrize("case", NEED_YAMNET)
def test_field_case_with_a_label(case, yamnet):
    heard, wanted = case(Field(0, hear))
    assert heard == wanted


def test_parts_that_leave_out_the_switch_teach_the_fan(tmp_path):
    def with_a_part(stem, x):
        write(file := tmp_path / f"{stem}.wav", x)
        clunk = int(np.abs(x).argmax())
        write_part(file, (0, clunk - RATE // 4) if clunk > len(x) // 2 else (clunk + RATE // 2, len(x)))
        return file

    heard, wanted = switch_before_a_fan(Field(0, partial(hear, recording=with_a_part)))
    assert heard == wanted


def untidy_takes(field, sound):
    def room(seconds):
        return field.room_tone(len(sound) / RATE + seconds)

    after_a_wait = add(room(12), field.in_room(sound, -40), 10)
    cut_tight = add(room(0), field.in_room(sound, -15), 0)
    with_clicks = add(add(field.take(sound), field.rng.normal(0, 0.2, 80), 0.2), field.rng.normal(0, 0.1, 80), 0.3)
    over_a_hum = field.take(sound)
    gated = field.take(sound)
    gated *= np.convolve(np.abs(gated) > 0.005, np.ones(1600), "same") > 0
    return [after_a_wait, cut_tight, with_clicks, over_a_hum + field.hum(20, -32)[: len(over_a_hum)], gated]


@pytest.mark.parametrize("sound", [chime(), beeps(2505, 3)], ids=["chime", "beeps"])
def test_five_untidy_takes_teach_their_sound_and_each_is_heard_once(sound):
    field = Field(1, hear)
    takes = untidy_takes(field, sound)
    others = [field.plays(field.hum(3, 0)), field.plays(tone(1400, 1))]
    assert field.counts(takes, field.plays(sound), *others, *takes) == [PLAYS, 0, 0, 1, 1, 1, 1, 1]


def test_five_knocks_that_differ_teach_a_sixth():
    field = Field(2, hear)

    def knocks():
        low_hz, gap_s = field.rng.uniform(90, 140), field.rng.uniform(0.16, 0.26)
        sound = np.zeros(3 * RATE // 2)
        for k in range(field.rng.integers(2, 6)):
            hit = field.noise(0.15, low_hz, 8 * low_hz) * np.logspace(0, -2.5, int(0.15 * RATE))
            add(sound, at_level(hit, field.rng.uniform(-4, 0)), k * gap_s)
        return sound

    takes = [field.take(knocks()) for _ in range(5)]
    assert field.counts(takes, field.plays(knocks()), field.plays(chime())) == [PLAYS, 0]
