"""From audio to questions, with no daemon."""

import subprocess
import weakref
from dataclasses import replace

import numpy as np
import pytest
from event_sounds import beeps, builtin, doorbell, hiss, silence, stream, take, teach
from rigs import needs

from earmark.audio.decoding import read_recording
from earmark.errors import EarmarkError
from earmark.kernels.timing import RATE
from earmark.models.events.asking.question import Moment
from earmark.models.events.asking.questions import Questions
from earmark.models.events.asking.sounds import Sound
from earmark.models.events.encoding.views import Views
from earmark.models.events.model import ClassSettings
from earmark.models.model_set import Asking, ModelSet
from earmark.models.pipeline import Pipeline

WIDTH = 400


def untaught(views=None):
    return ModelSet(views=views or builtin(), asking=Asking())


@pytest.fixture(scope="module")
def bell():
    return replace(untaught(), events={"bell": ClassSettings(teach(take(doorbell())))})


def spoken(words, folder):
    subprocess.run([needs.program("espeak-ng"), "-w", folder / "said.wav", words], check=True)
    return read_recording(folder / "said.wav")


def sounds_of(model_set, audio, block=None):
    pipeline = Pipeline(model_set)
    for piece in np.split(audio, range(block, len(audio), block)) if block else [audio]:
        pipeline.push(piece)
    pipeline.finish()
    return pipeline.take_sounds()


def asked(model_set, sounds, is_live=False):
    questions = Questions(model_set, is_live)
    for sound in sounds:
        questions.add(sound, Moment(None, sound.start / RATE, sound.stop / RATE))
    return questions


def made_up(number, embedding, odds=None, detected=(), talk=0.0):
    """A sound of the greatest length, in the tenth second after the one before."""
    pcm, start = np.full(8 * RATE, number, "<i2"), 10 * RATE * number
    embedding = (embedding / np.linalg.norm(embedding)).astype(np.float32)
    return Sound(start, start + 6 * RATE, pcm, RATE, 3.0, 1.0, embedding, talk, odds or {}, frozenset(detected))


def test_with_nothing_taught_each_machine_that_recurs_is_one_question():
    played = [beeps(2000), beeps(2900), doorbell()] + [beeps(2000), beeps(2900)] * 3 + [beeps(2000)]
    audio, starts = stream(played)
    first, second = asked(untaught(), sounds_of(untaught(), audio)).questions()
    by_count = {question.count: [moment.start_s for moment in question.moments] for question in (first, second)}
    assert by_count[5] == pytest.approx(starts[[0, 3, 5, 7, 9]], abs=0.3)
    assert by_count[4] == pytest.approx(starts[[1, 4, 6, 8]], abs=0.3)
    assert len(first.clips) == len(second.clips) == 3


def test_a_check_covers_its_one_sound_and_what_was_detected_is_no_new_sound(bell):
    audio, starts = stream([doorbell(), beeps(2000), doorbell(), doorbell()], gap_s=2)
    questions = asked(bell, sounds_of(bell, audio)).questions()
    assert [question.name for question in questions] == ["bell"] * 4
    questions.sort(key=lambda question: question.moments[0].start_s)
    assert [question.was_detected for question in questions] == [True, False, True, True]
    for question, start_s in zip(questions, starts, strict=True):
        assert question.moments[0].start_s == pytest.approx(start_s, abs=0.3)
        assert start_s + 0.6 < question.moments[0].end_s < start_s + 2


@pytest.mark.parametrize("block", [1000, 7680, 50_001])
def test_block_size_changes_no_sound(bell, block):
    audio, _ = stream([doorbell(), beeps(2000, count=40), beeps(900)], gap_s=1.7)
    for model_set in (bell, untaught()):
        whole, cut = sounds_of(model_set, audio), sounds_of(model_set, audio, block)
        assert len(whole) >= 4
        assert [(one.id, one.start, one.detected) for one in cut] == [
            (one.id, one.start, one.detected) for one in whole
        ]
        np.testing.assert_allclose([one.embedding for one in cut], [one.embedding for one in whole], atol=1e-4)


def test_a_long_sound_is_one_occurrence_in_clips_of_at_most_eight_seconds():
    audio, starts = stream([beeps(2000, count=50)] * 3)
    sounds = sounds_of(untaught(), audio)
    assert max(len(sound.pcm) for sound in sounds) <= 8 * RATE
    question = asked(untaught(), sounds).questions()[0]
    assert [moment.start_s for moment in question.moments] == pytest.approx(starts, abs=0.3)


def test_a_quiet_room_gives_no_sound():
    assert sounds_of(untaught(), hiss(60 * RATE, np.random.default_rng(0)).astype(np.float32)) == []


@pytest.mark.parametrize("has_yamnet", [False, True])
def test_words_that_are_said_again_and_again_are_never_kept(has_yamnet, request, tmp_path):
    model_set = untaught(Views(["builtin"], request.getfixturevalue("yamnet")) if has_yamnet else None)
    said = [
        spoken(words, tmp_path)
        for words in ("Dinner is ready", "Hello", "The number of my account is four two seven one")
    ]
    beside_beeps = np.concatenate([beeps(2900), silence(0.2), said[0]])
    audio, _ = stream([*said, beside_beeps, beeps(2000)] * 4)
    (question,) = asked(model_set, sounds_of(model_set, audio), is_live=True).questions()
    assert question.count == 4
    assert all(moment.end_s - moment.start_s < 1.8 for moment in question.moments)


def test_talk_is_kept_for_a_check_only_if_the_class_fired_on_it(bell):
    rng = np.random.default_rng(0)
    near_miss = made_up(1, rng.normal(size=WIDTH), {"bell": -0.1}, talk=1)
    fired = made_up(2, rng.normal(size=WIDTH), {"bell": 1}, ["bell"], talk=1)
    assert [question.id for question in asked(bell, [near_miss, fired], is_live=True).questions()] == [fired.id]


def test_live_checks_are_doubtful_varied_and_neither_answered_nor_corrected(bell):
    a, b, c, d, e, f, g = np.random.default_rng(0).normal(size=(7, WIDTH))
    near, doubtful = made_up(1, a, {"bell": -0.5}), made_up(2, b, {"bell": 2}, ["bell"])
    answered, repeat = made_up(3, c, {"bell": -0.1}), made_up(4, a + 0.1 * g, {"bell": -0.6})
    far, sure = made_up(5, d, {"bell": -9}), made_up(6, e, {"bell": 18}, ["bell"])
    corrected = made_up(7, f, {"bell": 0.5})
    model_set = replace(bell, asking=Asking(answered=frozenset([answered.id])))
    questions = asked(model_set, [repeat, far, doubtful, sure, corrected, answered, near], is_live=True)
    assert [question.id for question in questions.questions()] == [near.id, doubtful.id]
    questions.configure(replace(bell, asking=Asking(answered=frozenset([near.id]))))
    assert [question.id for question in questions.questions()] == [doubtful.id]
    questions.configure(untaught())
    assert not questions
    with pytest.raises(EarmarkError, match="has been answered"):
        questions.question_audio(doubtful.id)


def test_it_holds_under_16_mb_and_a_rare_machine_outlasts_a_thousand_other_sounds(bell):
    rng, names = np.random.default_rng(0), [f"class {k}" for k in range(20)]
    model_set = replace(bell, events=dict.fromkeys(names, bell.events["bell"]))
    machine, kinds, alive = rng.normal(size=WIDTH), rng.normal(size=(40, WIDTH)), weakref.WeakSet()

    def sounds():
        for k in range(3000):
            other = kinds[k % 80 // 2] + rng.normal(size=WIDTH) / 2 if k % 2 else rng.normal(size=WIDTH)
            alive.add(sound := made_up(k, other if k % 500 else machine, {rng.choice(names): -rng.uniform(0, 4)}))
            yield sound

    questions = asked(model_set, sounds(), is_live=True)
    assert len(questions) == 40
    assert 10e6 < sum(sound.pcm.nbytes for sound in alive) < 16e6
    assert [moment.start_s for moment in questions.questions()[0].moments] == list(range(0, 30_000, 5000))
    questions.forget(lambda moment: True)
    assert not questions
    assert not alive


def test_a_new_sound_is_dropped_once_a_class_keeps_detecting_it(bell):
    machine = np.ones(WIDTH)
    unknown = [made_up(k, machine) for k in range(3)]
    detected = [made_up(k, machine, {"bell": 18}, ["bell"]) for k in range(3, 6)]
    assert len(asked(bell, unknown + detected[:1], is_live=True)) == 1
    assert len(asked(bell, unknown + detected, is_live=True)) == 0
