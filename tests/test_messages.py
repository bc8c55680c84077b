import json

import pytest

from earmark.messages import Classes, Stamper, decode, encode
from earmark.models.decisions import EventEnd, EventStart, SceneChange

START = EventStart(name="Tür", confidence=0.75, at_sample=16_000, decided_sample=24_000)
END = EventEnd(
    name="Tür", confidence=0.9, at_sample=48_000, decided_sample=56_000, duration_samples=32_000, reason="ended"
)
SCENE = SceneChange(name="rain", confidence=0.5, at_sample=0, decided_sample=32_000)


def status(stamper):
    return stamper.status(
        state="listening", scene=None, classes=Classes(), level_dbfs=-50.0, dropped_s=0.0, problems=()
    )


def test_the_wire_format():
    stamper = Stamper("kitchen")
    stamper.decision(START, origin=0)
    topic, payload = encode(stamper.decision(END, origin=0))
    assert topic == "event/Tür/end".encode()
    assert json.loads(payload) == {
        "v": 1, "type": "event", "time": "1970-01-01T00:00:03Z", "host": "kitchen", "run": stamper.run, "seq": 2,
        "name": "Tür", "state": "end", "confidence": 0.9, "id": f"{stamper.run}-1",
        "offset_s": 3.0, "decided_s": 3.5, "duration_s": 2.0, "reason": "ended",
    }  # fmt: skip


def test_seq_rises_within_each_type_and_ids_pair_up():
    stamper = Stamper("kitchen")
    start, scene, end, again = (stamper.decision(decision, 0) for decision in (START, SCENE, END, START))
    now = status(stamper)
    assert [message.seq for message in (start, scene, end, again, now)] == [1, 1, 2, 3, 1]
    assert start.id == end.id != again.id
    assert Stamper("kitchen").decision(START, 0).id != start.id
    assert (now.open_events, now.event_seq, scene.topic) == (("Tür",), 3, "scene/rain/start")
    assert [decode(encode(message)[1]) for message in (start, scene, end, now)] == [start, scene, end, now]


def test_readers_ignore_what_they_do_not_know():
    later = json.loads(encode(status(Stamper("kitchen")))[1]) | {"state": "napping", "colour": "blue"}
    assert decode(json.dumps(later).encode()).state == "napping"
    assert decode(b'{"type": "weather"}') is None
    with pytest.raises(ValueError):
        decode(b'{"type": "event"}')
