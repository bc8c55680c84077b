import household
import numpy as np
import pytest
from numpy.testing import assert_allclose
from rigs.running_daemon import RunningDaemon, free_endpoint

from earmark.clients import Event, Status
from earmark.daemon.clips import MAX_BYTES, ClipCutter, HeldClips
from earmark.daemon.recent_audio import RecentAudio
from earmark.kernels.timing import RATE
from earmark.messages import Stamper
from earmark.models.decisions import EventEnd, EventStart


def clips_of(events):
    """`events` are (name, start_s, end_s) in whole seconds. Each second's samples are its number."""
    audio, stamper = RecentAudio(), Stamper("hall")
    audio.resize(20)
    cutter = ClipCutter(audio)
    for second in range(events[-1][2] + 4):
        times = {"confidence": 1, "at_sample": second * RATE, "decided_sample": second * RATE}
        for name, start_s, end_s in events:
            if second == start_s:
                cutter.note(stamper.decision(EventStart(name=name, **times), 0))
            elif second == end_s:
                cutter.note(stamper.decision(EventEnd(name=name, duration_samples=0, reason="ended", **times), 0))
        audio.append(np.full(RATE, second / 32768))
        yield from cutter.take()


def test_a_clip_has_the_room_before_its_sound_and_stops_at_the_next_or_at_its_limit():
    clips = clips_of([("dog", 5, 7), ("dog", 7, 9), ("fan", 20, 60)])
    assert [(clip.samples[0], len(clip.samples) / RATE) for clip in clips] == [(3, 3.5), (5, 4.5), (18, 13)]


@pytest.mark.parametrize("n_classes", [1, 3])
def test_barks_never_push_out_the_doorbell_and_memory_is_bounded(n_classes):
    held = HeldClips()
    for clip in clips_of([("bell", 2, 3), *[(f"dog {k % n_classes}", 10 * k, 10 * k + 8) for k in range(1, 60)]]):
        held.add(clip)
    names = [clip.events[0].name for clip in held.by_id.values()]
    assert names[0] == "bell" and 20 < len(names) < 30 and clip.events[0].id in held.by_id
    assert sum(clip.samples.nbytes for clip in held.by_id.values()) <= MAX_BYTES


def test_kept_clips_outlive_the_daemon_even_if_it_stops_during_the_sound(tmp_path):
    home = household.make(tmp_path, publish={"endpoint": free_endpoint()}, keep={"clips": True}, history_s=0)
    with RunningDaemon(home.config, "--input", "-") as daemon:
        daemon.expect(Status)
        daemon.feed(home.samples[: round((home.events[1].start_s + 1.2) * RATE)])
        daemon.finish()
    assert daemon.starts() == ["doorbell", "microwave"]
    for start in (event for event in daemon.received if isinstance(event, Event) and event.state == "start"):
        clip = daemon.control.clip(start.id)
        assert len(clip) > 2 * RATE
        assert_allclose(clip, home.samples[round((start.offset_s - 1.5) * RATE) :][: len(clip)], atol=1e-3)
