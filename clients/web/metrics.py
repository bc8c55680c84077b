"""The daemon's health and scores for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from ...daemon.reports import Health, Live
from ...errors import EarmarkError
from ...models.decisions import UNKNOWN_SCENE
from ..control import Control


def render_metrics(control: Control) -> bytes:
    registry = CollectorRegistry()
    registry.register(_DaemonCollector(control))
    return generate_latest(registry)


class _DaemonCollector(Collector):
    def __init__(self, control: Control) -> None:
        self._control = control

    def collect(self) -> Iterator[Metric]:
        try:
            health = self._control.status()
            lives = {name: self._control.live(input=name) for name in health.status.by_input}
        except EarmarkError:
            health = None
        yield GaugeMetricFamily("earmark_up", "Whether the daemon answers.", health is not None)
        yield GaugeMetricFamily(
            "earmark_listening", "Whether every input and class can be heard.", bool(health and health.can_hear)
        )
        is_paused = bool(health and health.status.state == "paused")
        yield GaugeMetricFamily("earmark_paused", "Whether every input is paused.", is_paused)
        if health is None:
            return
        yield GaugeMetricFamily("earmark_problems", "Problems that the status reports.", len(health.status.problems))
        yield GaugeMetricFamily("earmark_unheard_classes", "Classes with no model.", len(health.status.unheard))
        yield GaugeMetricFamily("earmark_load_ratio", "The daemon's share of one core.", health.load)
        yield GaugeMetricFamily("earmark_uptime_seconds", "Since the daemon began.", health.uptime_s)
        yield from _input_metrics(health, lives)


def _input_metrics(health: Health, lives: dict[str | None, Live]) -> list[Metric]:
    """They have the label `input` where the config has `inputs:`."""
    labels = ["input"] if health.status.inputs else []
    named = [*labels, "name"]
    listening = GaugeMetricFamily("earmark_input_listening", "Whether the input gives sound.", labels=labels)
    level = GaugeMetricFamily("earmark_level_dbfs", "The input's level.", labels=labels)
    dropped = CounterMetricFamily("earmark_dropped_seconds", "Audio lost to a slow machine.", labels=labels)
    events = CounterMetricFamily("earmark_events", "Detections since the daemon began.", labels=named)
    confidence = GaugeMetricFamily("earmark_confidence", "Each class's score now.", labels=named)
    threshold = GaugeMetricFamily("earmark_threshold", "Where each event fires.", labels=named)
    scene = GaugeMetricFamily("earmark_scene", "1 for the current scene.", labels=named)
    for input_name, status in health.status.by_input.items():
        key, counts = [input_name] if input_name else [], health.by_input.get(input_name)
        listening.add_metric(key, status.state == "listening")
        level.add_metric(key, status.level_dbfs)
        dropped.add_metric(key, status.dropped_s)
        for family, values in (
            (events, dict.fromkeys(status.classes.events, 0) | (counts.event_counts if counts else {})),
            (confidence, lives[input_name].confidences),
            (threshold, lives[input_name].thresholds),
            (scene, {name: name == status.scene for name in (*status.classes.scenes, UNKNOWN_SCENE)}),
        ):
            for name, value in values.items():
                family.add_metric([*key, name], value)
    return [listening, level, dropped, events, confidence, threshold, scene]
