"""Where decisions, clips and questions go: to the subscribers, the history, and memory."""

from collections import Counter, defaultdict

from ..audio.wav import wav_bytes
from ..messages import Event, Scene, Stamper
from ..models.decisions import Decision
from ..store.config.settings import Config
from .asking import LiveQuestions
from .clips import Clip, HeldClips
from .publisher import Publisher
from .recorder import Recorder


class Outputs:
    """Raises EarmarkError if an endpoint is taken. The history is opened only after that is known."""

    def __init__(self, config: Config) -> None:
        self.stamper = Stamper(config.host)
        self.publisher = Publisher(config, self.stamper.run)
        self.recorder = Recorder(config.path, self.stamper.run, config.keep.days, config.keep.clips)
        self.publisher.recent.earlier = self.recorder.earlier_runs
        self.clips = HeldClips()
        self.questions = LiveQuestions()
        self.event_counts: defaultdict[str | None, Counter[str]] = defaultdict(Counter)  # starts, by input
        self._config = config

    @property
    def problems(self) -> list[str]:
        return [*self.publisher.problems, *filter(None, [self.recorder.writer.problem])]

    @property
    def endpoints(self) -> tuple[str, ...]:
        return tuple(outlet.endpoint for outlet in self.publisher.outlets)

    def configure(self, config: Config) -> None:
        self.publisher.configure(config)
        self._config, self.stamper.host = config, config.host
        self.recorder.writer.configure(config.keep.days, config.keep.clips)
        if not config.history_s:
            self.clips.drop()

    def announce(self, input_name: str | None, decision: Decision, origin: float) -> Event | Scene:
        """`origin` is the Unix time of the input's sample 0."""
        message = self.stamper.decision(decision, origin, input_name)
        self.publisher.publish(message)
        self.recorder.record(message)
        if isinstance(message, Event) and message.state == "start":
            self.event_counts[input_name][message.name] += 1
        elif isinstance(message, Event):
            self.clips.add_end(message)
        return message

    def keep_clip(self, clip: Clip) -> None:
        if self._config.history_s:
            self.clips.add(clip)
        if self._config.keep.clips:
            start = clip.events[0]
            self.recorder.writer.add_clip(start.id, start.name, wav_bytes(clip.samples / 32768))

    def close(self) -> None:
        self.recorder.close()
        self.publisher.close()
