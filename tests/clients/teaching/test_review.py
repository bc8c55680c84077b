"""Questions and their answers, through the real daemon and from recordings."""

import json
import time
from datetime import datetime

import pytest
from click.testing import CliRunner
from event_sounds import beeps, builtin, doorbell, stream, take
from live_room import chirps, live_room

from earmark.cli.main import cli
from earmark.clients.teaching.answers import wording
from earmark.daemon.asking import LiveQuestions
from earmark.errors import RecordingError
from earmark.evaluation import demo_sounds
from earmark.models.events.asking.question import Moment, Question
from earmark.models.events.learning.rooms import at_speed
from earmark.models.model_set import Asking, ModelSet
from earmark.models.pipeline import Pipeline
from earmark.store.config.settings import load_config
from earmark.store.sounds.folders import RecordingList, recordings_in
from earmark.store.sounds.recordings import write_wav


def earmark(config, command, *arguments, typed=None):
    arguments = [command, "-c", str(config), *map(str, arguments)]
    result = CliRunner().invoke(cli, arguments, input=typed, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def count(config, kind, name="background"):
    return len(recordings_in(load_config(config), RecordingList(kind, name)))


def new_sounds(room):
    return [question for question in room.control.questions() if not question.name]


def play_often(room, sound, times=4):
    for _ in range(times):
        room.play(sound)


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    with live_room(tmp_path_factory.mktemp("room")) as room:
        yield room


def test_a_sound_that_recurs_is_named_and_then_heard(room):
    before = set(room.config.parent.rglob("*.wav"))
    play_often(room, chirps(room.rng))
    assert set(room.config.parent.rglob("*.wav")) == before
    assert room.control.status().status.questions == len(room.control.questions()) > 0
    assert "answer them with: earmark review" in earmark(room.config, "status")
    assert abs(new_sounds(room)[0].moments[-1].time - time.time()) < 120

    output = earmark(room.config, "review", typed="n\n../up\nThe dryer\nq\n")
    assert "This has sounded 4 times. What is it?" in output
    assert "not one of the answers" in output
    assert "Not a class name" in output
    assert "Taught The dryer from 3 takes." in output
    assert [detection.name for detection in room.detect(chirps(room.rng))] == ["The dryer"]
    assert not new_sounds(room)


def test_an_ignored_sound_becomes_background_and_is_not_asked_about_again(room):
    play_often(room, beeps(1300, 4) / 10)
    assert "Saved as background." in earmark(room.config, "review", typed="i\nq\n")
    assert count(room.config, "background") == 3
    play_often(room, beeps(1300, 4) / 10)
    assert not new_sounds(room)


def test_wrong_marks_come_several_at_once_warn_first_and_teach_what_it_was(room):
    detections = [*room.detect(demo_sounds.doorbell(room.rng)), *room.detect(demo_sounds.doorbell(room.rng))]
    output = earmark(room.config, "mark", "wrong", *(one.id for one in detections), "--was", "next door")
    assert output.index("may silence a real 'doorbell' too") < output.index("Marked doorbell")
    assert count(room.config, "counter_example", "doorbell") == count(room.config, "event", "next door") == 2
    earmark(room.config, "mark", "undo", *(one.id for one in detections))
    assert count(room.config, "counter_example", "doorbell") == 0
    assert "next door" not in load_config(room.config).events


def test_a_pause_drops_the_questions_and_history_s_0_turns_them_off(room):
    play_often(room, beeps(3900, 5) / 10, 3)
    assert new_sounds(room)
    assert room.control.pause().status.questions == 0
    room.control.resume()
    play_often(room, beeps(3900, 5) / 10)
    assert new_sounds(room)
    room.config.write_text(f"{room.config.read_text()}\nhistory_s: 0\n")
    assert room.control.reload().status.questions == 0
    play_often(room, beeps(3900, 5) / 10)
    assert "history_s: 0" in earmark(room.config, "review")


def test_a_question_about_a_detection_has_its_id_and_goes_when_that_is_marked(tmp_path):
    with live_room(tmp_path) as room:
        bell = demo_sounds.doorbell(room.rng)
        assert room.detect(bell)
        assert not room.control.questions()
        for step in range(1, 40):  # further and further out of tune, until it is in doubt
            detections = room.detect(at_speed(bell, 1 + 0.001 * step))
            if doubtful := [question for question in room.control.questions() if question.was_detected]:
                break
        assert [question.id for question in doubtful] == [detection.id for detection in detections] != []
        earmark(room.config, "mark", "right", detections[0].id)
        assert doubtful[0].id not in [question.id for question in room.control.questions()]


def test_recordings_are_asked_about_with_no_daemon_and_never_twice(tmp_path):
    config, files = tmp_path / "config.yaml", [tmp_path / "monday.wav", tmp_path / "tuesday.wav"]
    config.write_text("events: {bell: {examples: [bell.wav]}}\n")
    write_wav(tmp_path / "bell.wav", take(doorbell()))
    for seed, file in enumerate(files):
        audio, starts = stream([beeps(2000), doorbell()] * 2 + [beeps(hz) for hz in (700, 1100, 3100)], seed)
        write_wav(file, audio)

    def questions():
        return [json.loads(line) for line in earmark(config, "review", "--json", "--from", *files).splitlines()]

    new, *checks = questions()
    assert (new["kind"], new["guess"], new["files"]) == ("new", None, [str(file) for file in files for _ in "12"])
    assert [start_s for start_s, _ in new["times"][2:]] == pytest.approx(starts[[0, 2]], abs=0.3)
    assert [(check["kind"], check["name"]) for check in checks] == [("check", "bell")] * 10

    output = earmark(config, "review", "--from", *files, typed="s\ny\nkettle\nq\n")
    assert "Saved as bell." in output
    assert "Saved as kettle, and as not bell." in output
    assert [count(config, *one) for one in (("event", "bell"), ("counter_example", "bell"), ("event", "kettle"))] == [
        2,
        1,
        1,
    ]
    skipped = set(zip(new["files"], (start_s for start_s, _ in new["times"]), strict=True))
    answered = [place for check in checks if (place := (check["file"], check["start_s"])) not in skipped][:2]
    again = [(one["file"], one["start_s"]) for one in questions() if one.get("name") == "bell"]
    assert len(again) == 10
    assert set(again).isdisjoint(answered)

    with pytest.raises(RecordingError, match="Cannot read"):
        earmark(config, "review", "--from", files[0], tmp_path / "missing.wav")


def test_no_audio_is_held_for_longer_than_48_hours(monkeypatch):
    model_set, questions, now = ModelSet(views=builtin(), asking=Asking()), LiveQuestions(), time.monotonic()
    questions.configure(model_set)
    (pipeline := Pipeline(model_set)).push(stream([beeps(2000)] * 3)[0])
    questions.add(None, pipeline.take_sounds(), pipeline.position, [])
    for minutes in range(48 * 60):
        monkeypatch.setattr(time, "monotonic", lambda minutes=minutes: now + 60 * minutes)
        questions.drop_old()
        assert len(questions) == 1 or minutes > 47 * 60
    assert len(questions) == 0


@pytest.mark.parametrize(
    ("hours", "usual"),
    [
        ([17.7, 41.9, 66.2, 80, 90.4], ", mostly near 18:00"),
        ([3, 9, 15, 21, 30], ""),
        ([18, 18.1, 18.2, 18.3, 18.4], ""),
    ],
)
def test_a_time_of_day_is_named_only_for_a_habit(hours, usual):
    midnight = datetime(2026, 6, 1).timestamp()
    moments = tuple(Moment(None, 0, 1, midnight + 3600 * hour) for hour in hours)
    assert (
        wording(Question(id="", clips=(), moments=moments, count=5)) == f"This has sounded 5 times{usual}. What is it?"
    )
