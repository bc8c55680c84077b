"""Feed the real daemon one hour of audio again and again at full speed, then run it on two inputs in real time.

It also compares analyze on 1 h and 10 h. 14 events and 8 scenes, with YAMNet, the history and questions on.
The two inputs also have actions with rules, and one is paused now and then.
Exits with 1 if memory grows, an offset drifts, or an event is lost.
"""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from helpers import workload
from helpers.processes import (
    EARMARK,
    TWO_INPUTS,
    add_yamnet_option,
    family_pss_mib,
    peak_mib,
    questions_held,
    receive,
    report,
    running,
    subscribed,
    wait_until_listening,
)
from rigs.virtual_microphone import VirtualMicrophone

from earmark.audio.wav import to_pcm16
from earmark.clients.control import Control
from earmark.kernels.timing import RATE
from earmark.messages import Event, Status
from earmark.store.history.reader import History

HOUR = 3600 * RATE
MAX_GROWTH_MIB = 5
RULES = {
    "count": {"count": 2, "within_s": 60, "cooldown_s": 90},
    "end": {"for_s": 1, "at": "end"},
    "hours": {"hours": "00:00-23:59"},
}


def events_until_stopped(socket):
    events = []
    while not (isinstance(message := receive(socket), Status) and message.state == "stopped"):
        if isinstance(message, Event):
            events.append(message)
    return events


def in_hour(events, hour):
    """Times are samples from the start of that hour."""
    return [
        (
            event.name,
            event.state,
            round(event.offset_s * RATE) - hour * HOUR,
            round(event.decided_s * RATE) - hour * HOUR,
        )
        for event in events
        if round(event.decided_s * RATE - 1) // HOUR == hour
    ]


def soak(config, audio, hours):
    pcm, memory_mib = to_pcm16(audio).tobytes(), []
    with (
        subscribed(config) as socket,
        ThreadPoolExecutor() as pool,
        running(EARMARK, "run", "-c", config, "--input", "-", stdin=subprocess.PIPE) as daemon,
    ):
        receive(socket)
        heard = pool.submit(events_until_stopped, socket)
        for _ in range(hours):
            daemon.stdin.write(pcm)
            memory_mib.append(family_pss_mib(daemon.pid))
        n_questions, held_mib = questions_held(config)
        daemon.stdin.close()
        events = heard.result()
    growth_mib = max(memory_mib) - memory_mib[0]
    report(f"daemon, {hours} h: growth after the first hour", f"{growth_mib:.1f} MiB", f"from {memory_mib[0]:.0f} MiB")
    report("questions held at the end", str(n_questions), f"{held_mib:.1f} MiB of audio")
    # The first hour starts from nothing, and the last is cut off by the end of the input.
    expected = in_hour(events, 1)
    exact = [hour for hour in range(2, hours - 1) if expected and in_hour(events, hour) == expected]
    report(
        "hours with the second hour's events, to the sample",
        f"{len(exact)} of {hours - 3}",
        f"{len(expected)} messages each",
    )
    complete = [event.seq for event in events] == list(range(1, len(events) + 1))
    report("event messages received", str(len(events)), "none missing" if complete else "SOME ARE MISSING")
    return all_in_history(config, events) and growth_mib < MAX_GROWTH_MIB and len(exact) == hours - 3 and complete


def all_in_history(config, events):
    history, ids = History(config), {event.id for event in events}
    n_kept = sum(history.find(event_id) is not None for event_id in ids)
    report("events in the history", f"{n_kept} of {len(ids)}")
    return n_kept == len(ids)


def two_inputs(load, minutes):
    """Only a pipe can run faster than the clock, and it is one input."""
    when = [f"event {k}" for k in range(14)]
    actions = [{"when": when, "run": ["touch", f"fired-{name}"], **rule} for name, rule in RULES.items()]
    config = load.config("two", events=14, scenes=8, inputs=TWO_INPUTS, history_s=30, actions=actions)
    memory_mib = []
    with (
        VirtualMicrophone() as microphone,
        subscribed(config) as socket,
        ThreadPoolExecutor() as pool,
        running(EARMARK, "run", "-c", config, env=microphone.environ, stderr=subprocess.DEVNULL) as daemon,
        running(EARMARK, "actions", "-c", config, stderr=subprocess.DEVNULL) as runner,
    ):
        wait_until_listening(socket)
        heard = pool.submit(events_until_stopped, socket)
        for minute in range(minutes):
            if minute % 3 == 1:
                Control(config).pause(20, "right")
            microphone.play(load.stream(60))
            memory_mib.append(family_pss_mib(daemon.pid) + family_pss_mib(runner.pid) - questions_held(config)[1])
        status = Control(config).status().status
        dropped_s, states = status.dropped_s, {one.state for one in status.by_input.values()}
        daemon.terminate()
        events = heard.result()
        daemon.wait()
    growth_mib = max(memory_mib) - memory_mib[0]
    beside = f"from {memory_mib[0]:.0f} MiB with the actions, less the questions' audio; {dropped_s:.1f} s dropped"
    report(f"two inputs, {minutes} min: growth after the first minute", f"{growth_mib:.1f} MiB", beside)
    fired = [name for name in RULES if (load.folder / f"fired-{name}").exists()]
    report("rules that fired", f"{len(fired)} of {len(RULES)}", f"inputs after the pauses: {', '.join(states)}")
    both_hear = {event.input for event in events} == TWO_INPUTS.keys() and states == {"listening"}
    is_steady = not dropped_s and growth_mib < 2 * MAX_GROWTH_MIB
    return all_in_history(config, events) and both_hear and is_steady and len(fired) == len(RULES)


def analyze_peak_mib(config, file):
    return peak_mib(EARMARK, "analyze", "-c", config, "--json", file)


def long_file(load, config, audio, hours):
    one, many = (analyze_peak_mib(config, load.wav("long", audio, n)) for n in (1, hours))
    report(f"analyze, {hours} h: peak memory", f"{many:.0f} MiB", f"{one:.0f} MiB on 1 h")
    return many - one < MAX_GROWTH_MIB


if __name__ == "__main__":
    parser = workload.parser(__doc__)
    add_yamnet_option(parser)
    parser.add_argument("--live-minutes", type=int, default=30, help="on two inputs; 0 leaves it out")
    parser.add_argument("--hours", type=int, default=72, help="of the soak: 4 or more")
    parser.add_argument("--file-hours", type=int, default=10, help="of the long file, at 115 MB each; 0 leaves it out")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        load = workload.Workload(options, folder)
        config, audio = load.config("house", events=14, scenes=8), load.stream(3600)
        analyze_peak_mib(config, load.wav("short", audio[:RATE]))  # enrols
        is_flat = not options.file_hours or long_file(load, config, audio, options.file_hours)
        is_steady = soak(config, audio, options.hours)
        hears_both = not options.live_minutes or two_inputs(load, options.live_minutes)
        sys.exit(0 if is_flat and is_steady and hears_both else 1)
